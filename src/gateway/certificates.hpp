// Both sides of TLS: a certificate authority for one sandbox, and the host's own trust.
#pragma once

#include <map>

#include "gateway/wire.hpp"

namespace cordon::gateway {

/// Safe from any thread. Failures throw.
class Certificates {
 public:
  /// `ca_file`, if any, is trusted besides the host's store.
  explicit Certificates(std::string ca_file);
  ~Certificates();

  /// What programs inside should trust, by path. Unless they `meet_real_servers`, most get the
  /// authority alone, which loads faster. Its key is in no file.
  std::map<std::string, std::string> trust_files(bool meet_real_servers) const;

  /// To answer the sandbox in the name of `host`.
  Tls as_server(const std::string& host);
  /// To reach the real `host`.
  Tls as_client(const std::string& host);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cordon::gateway
