// Preloaded in place of the resolver. Names that end in ".test" are 127.0.0.1, unless the file that
// DNS_FAILS_WHILE names exists: then they fail, slowly. No name ever reaches a real resolver.
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  int (*real)(const char*, const char*, const struct addrinfo*, struct addrinfo**) =
      dlsym(RTLD_NEXT, "getaddrinfo");
  if (name == NULL || strstr(name, ".test") == NULL) return EAI_NONAME;
  if (access(getenv("DNS_FAILS_WHILE"), F_OK) != 0) return real("127.0.0.1", service, hints, found);
  sleep(1);
  return EAI_AGAIN;
}
