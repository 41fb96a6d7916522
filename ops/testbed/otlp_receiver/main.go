// Runs the OpenTelemetry Collector's OTLP receiver for the tests.
//
// It appends each request that it accepts to a file, as one line of OTLP JSON. It refuses a request in which
// a body is "refuse CODE ...", with that gRPC code, which the receiver turns into an HTTP status.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func refusal(logs plog.Logs) error {
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				var code codes.Code
				if _, err := fmt.Sscanf(record.Body().Str(), "refuse %d", &code); err == nil {
					return status.Error(code, "the receiver was told to refuse this")
				}
			}
		}
	}
	return nil
}

func main() {
	listen := flag.String("listen", "", "the address for OTLP/HTTP")
	path := flag.String("output", "", "the file to append to")
	flag.Parse()

	output, err := os.OpenFile(*path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	check(err)
	write, err := consumer.NewLogs(func(_ context.Context, logs plog.Logs) error {
		if err := refusal(logs); err != nil {
			return err
		}
		line, err := (&plog.JSONMarshaler{}).MarshalLogs(logs)
		if err == nil {
			_, err = output.Write(append(line, '\n'))
		}
		return err
	})
	check(err)

	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": *listen}).Unmarshal(config))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	receiver, err := factory.CreateLogs(ctx, receivertest.NewNopSettings(factory.Type()), config, write)
	check(err)
	check(receiver.Start(ctx, componenttest.NewNopHost()))
	fmt.Println("listening")
	<-ctx.Done()
	check(receiver.Shutdown(context.Background()))
}
