#pragma once

#include <string_view>

#include "controller/importers/common/settings.h"

namespace rollway::importers {

constexpr std::string_view kTlsIsOff = "this has no effect, because ssl is off";
constexpr std::string_view kTlsVersions = "Rollway uses TLS 1.2 and later";
constexpr std::string_view kNoStoreOptions = "this is for a Java store; PEM files do not need it";
constexpr std::string_view kNoPassphrase = "passphrases are not supported; remove it with openssl pkey";

// The "ca" for a list of certificate files, or null if the list is empty.
Json import_authority(const Settings& settings, std::string_view key);

// Rollway reads PEM files, not Java's stores. These set options of `tls` to PEM files beside the store, and
// report that the user must make them. Until then the connection fails; it never falls back to plain text.
void import_key_store(const Settings& settings, std::string_view key, Json& tls);
void import_trust_store(const Settings& settings, std::string_view key, Json& tls);

}  // namespace rollway::importers
