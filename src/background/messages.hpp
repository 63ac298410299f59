// What a caller and a background process say to each other. Both are the same release.
#pragma once

#include "cordon/background.hpp"
#include "environment/supplies.hpp"
#include "project/config.hpp"
#include "protocol/messages.hpp"

namespace cordon::protocol {

template <>
struct Fields<Bytes> {
  static auto of(auto& v) { return std::tie(v.count); }
};
template <>
struct Fields<User> {
  static auto of(auto& v) { return std::tie(v.uid, v.gid); }
};
template <>
struct Fields<Mount> {
  static auto of(auto& v) { return std::tie(v.source, v.target, v.writable); }
};
template <>
struct Fields<PublishedPort> {
  static auto of(auto& v) { return std::tie(v.host_port, v.port); }
};
// The bindings below stop compiling when a member is added, so none can be left behind.
template <>
struct Fields<Limits> {
  static auto of(auto& v) {
    auto& [a, b, c, d, e, f, g] = v;
    return std::tie(a, b, c, d, e, f, g);
  }
};
template <>
struct Fields<Toleration> {
  static auto of(auto& v) {
    auto& [a, b, c] = v;
    return std::tie(a, b, c);
  }
};
template <>
struct Fields<Kubernetes> {
  static auto of(auto& v) {
    auto& [a, b, c, d, e, f, g, h] = v;
    return std::tie(a, b, c, d, e, f, g, h);
  }
};
template <>
struct Fields<Policy> {
  static auto of(auto& v) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, w, x, y, z, aa, ab, ac,
           ad, ae, af] = v;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, w, x, y, z, aa,
                    ab, ac, ad, ae, af);
  }
};
template <>
struct Fields<Request> {
  static auto of(auto& v) {
    auto& [a, b, c, d, e, f] = v;
    return std::tie(a, b, c, d, e, f);
  }
};

}  // namespace cordon::protocol

namespace cordon::background {

/// Where a command's output and result go.
struct Journaling {
  std::string id;
  Bytes max_journal;
  std::filesystem::path result_file;

  static auto fields(auto& m) { return std::tie(m.id, m.max_journal, m.result_file); }
};

/// Makes a new background process the owner of a run or, without a request, of a warm sandbox.
struct Job {
  Policy policy;
  std::optional<Request> request;
  Journaling journaling;
  std::chrono::milliseconds idle_timeout{};
  std::optional<std::chrono::milliseconds> lasting_timeout;
  /// The sandbox is never idle, and closes when its caller hangs up.
  bool is_tied = false;
  std::optional<environment::Lending> lending;
  Environment env;                          ///< Below the variables of each request.
  std::optional<project::Profile> profile;  ///< It gets these variables and services.

  static auto fields(auto& m) {
    return std::tie(m.policy, m.request, m.journaling, m.idle_timeout, m.lasting_timeout, m.is_tied,
                    m.lending, m.env, m.profile);
  }
};

/// What a call wants, besides its request.
struct Purpose {
  enum class Kind : std::uint8_t {
    queue,    ///< An ordinary command.
    shell,    ///< A command beside the queue, whose caller stays.
    collect,  ///< No command: the store of changes is brought up to date.
    ping,     ///< No command: it succeeds if the sandbox is open.
  };
  Kind kind = Kind::queue;
  std::optional<protocol::FileJob> files;
  std::optional<protocol::Window> terminal;
  Environment terminal_variables;     ///< They yield to all others.
  std::optional<Journaling> lasting;  ///< The caller leaves once it has started.

  static auto fields(auto& m) {
    return std::tie(m.kind, m.files, m.terminal, m.terminal_variables, m.lasting);
  }
};

/// One call to a warm sandbox. The descriptors that it has travel with it, in this order.
struct Call {
  Request request;
  Purpose purpose;
  bool has_input = false;
  bool has_out = false;
  bool has_err = false;
  bool has_resizes = false;
  bool wants_start = false;  ///< These two are for the caller's callbacks.
  bool wants_output = false;

  static auto fields(auto& m) {
    return std::tie(m.request, m.purpose, m.has_input, m.has_out, m.has_err, m.has_resizes,
                    m.wants_start, m.wants_output);
  }
};

}  // namespace cordon::background
