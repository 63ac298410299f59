// What a caller and a background process say to each other. Both are the same release.
#pragma once

#include "cordon/background.hpp"
#include "protocol/frame.hpp"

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
struct Fields<Policy> {
  static auto of(auto& v) {
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, w, x, y, z, last] = v;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, w, x, y, z,
                    last);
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

  static auto fields(auto& m) {
    return std::tie(m.policy, m.request, m.journaling, m.idle_timeout, m.lasting_timeout);
  }
};

/// One command for a warm sandbox. The descriptors that it has travel with it, in this order.
struct Call {
  Request request;
  bool has_input = false;
  bool has_out = false;
  bool has_err = false;
  bool wants_frames = false;          ///< For the caller's callbacks.
  std::optional<Journaling> lasting;  ///< The caller leaves once it has started.

  static auto fields(auto& m) {
    return std::tie(m.request, m.has_input, m.has_out, m.has_err, m.wants_frames, m.lasting);
  }
};

}  // namespace cordon::background
