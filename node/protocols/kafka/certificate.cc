#include "node/protocols/kafka/certificate.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>

#include "node/net/transport/tls_context.h"
#include "shared/base/time.h"

namespace rollway::protocols::kafka {

CertificateExpiry::CertificateExpiry(const std::string& pem) {
  if (pem.empty()) return;
  const std::unique_ptr<BIO, decltype(&BIO_free)> reader(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509_AUX(reader.get(), nullptr, nullptr, nullptr), X509_free);
  ERR_clear_error();
  if (certificate) expires_ = net::expiry_of(certificate.get());
}

}  // namespace rollway::protocols::kafka
