#include "http/certificates.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>
#include <memory>

namespace amvgpu::http {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

template <typename Writer>
std::string ToPem(const Writer& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  write(memory.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

Certificate Describe(X509* certificate) {
  std::array<char, 256> subject{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, subject.data(),
                            subject.size());
  std::tm expires{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &expires);
  return {.pem = ToPem([&](BIO* to) { PEM_write_bio_X509(to, certificate); }),
          .subject = subject.data(),
          .expires = timegm(&expires)};
}

bool AddExtension(X509* certificate, int kind, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                        X509_EXTENSION_free);
  return extension != nullptr && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool IsAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace

StatusOr<Certificate> IssueCertificate(const std::string& subject, const std::string& host,
                                       std::int64_t seconds) {
  constexpr long kClockSkewSeconds = 3600;
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  X509* const certificate = owned.get();
  X509_NAME* const name = X509_get_subject_name(certificate);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kClockSkewSeconds);
  X509_gmtime_adj(X509_getm_notAfter(certificate), seconds);
  const bool made =
      key != nullptr && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ANY, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
      X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, name) == 1 &&
      X509_set_pubkey(certificate, key.get()) == 1 &&
      AddExtension(certificate, NID_subject_alt_name, (IsAddress(host) ? "IP:" : "DNS:") + host) &&
      AddExtension(certificate, NID_ext_key_usage, "serverAuth") &&
      X509_sign(certificate, key.get(), EVP_sha256()) > 0;
  if (!made) return Invalid("cannot make a certificate for {} named {}", host, subject);
  Certificate result = Describe(certificate);
  result.key_pem = ToPem([&](BIO* to) {
    PEM_write_bio_PrivateKey(to, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  return result;
}

std::vector<Certificate> ReadBundle(const std::string& pem) {
  const Owned<BIO> memory(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
  std::vector<Certificate> bundle;
  while (const Owned<X509> certificate{PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr),
                                       X509_free})
    bundle.push_back(Describe(certificate.get()));
  return bundle;
}

}  // namespace amvgpu::http
