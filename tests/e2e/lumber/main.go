// Puts go-lumber, the Lumberjack library of Filebeat, at the tests' command.
//
// With -send it sends the JSON lines on standard input and fails unless all are acknowledged.
// With -listen it writes what it receives to standard output, one document a line.
package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"sync"
	"time"

	client "github.com/elastic/go-lumber/client/v2"
	server "github.com/elastic/go-lumber/server/v2"
)

var (
	sendTo   = flag.String("send", "", "the address to send to")
	listenAt = flag.String("listen", "", "the address to listen at")
	window   = flag.Int("window", 2048, "events in a window")
	level    = flag.Int("level", 3, "the compression level")
	timeout  = flag.Duration("timeout", time.Minute, "how long the peer may be silent")
	ca       = flag.String("ca", "", "PEM authorities; turns mutual TLS on")
	cert     = flag.String("cert", "", "this end's PEM certificate")
	key      = flag.String("key", "", "its PEM key")
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func tlsConfig() *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(must(os.ReadFile(*ca)))
	return &tls.Config{
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(*cert, *key))},
	}
}

func dial(network, address string) (net.Conn, error) {
	if *ca == "" {
		return net.Dial(network, address)
	}
	return tls.Dial(network, address, tlsConfig())
}

func send() {
	var events []interface{}
	for decoder := json.NewDecoder(os.Stdin); decoder.More(); {
		var event json.RawMessage
		must(0, decoder.Decode(&event))
		events = append(events, event)
	}
	const pipelining = 3
	sender := must(client.AsyncDialWith(dial, *sendTo, pipelining,
		client.CompressionLevel(*level), client.Timeout(*timeout)))
	var unacknowledged sync.WaitGroup
	for len(events) > 0 {
		size := *window
		if size > len(events) {
			size = len(events)
		}
		unacknowledged.Add(1)
		must(0, sender.Send(func(acknowledged uint32, err error) {
			if int(must(acknowledged, err)) != size {
				log.Fatalf("%d of %d events were acknowledged", acknowledged, size)
			}
			unacknowledged.Done()
		}, events[:size]))
		events = events[size:]
	}
	unacknowledged.Wait()
}

func decodeExactly(text []byte, into interface{}) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func listen() {
	listener := must(net.Listen("tcp", *listenAt))
	if *ca != "" {
		listener = tls.NewListener(listener, tlsConfig())
	}
	receiver := must(server.NewWithListener(listener, server.JSONDecoder(decodeExactly)))
	out := bufio.NewWriter(os.Stdout)
	for batch := range receiver.ReceiveChan() {
		for _, event := range batch.Events {
			fmt.Fprintf(out, "%s\n", must(json.Marshal(event)))
		}
		must(0, out.Flush())
		batch.ACK()
	}
}

func main() {
	flag.Parse()
	if *sendTo != "" {
		send()
	} else {
		listen()
	}
}
