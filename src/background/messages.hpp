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
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u] = v;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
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

/// Makes a new background process the owner of a run or, without a request, of a warm sandbox.
struct Charter {
  std::string id;
  Policy policy;
  std::optional<Request> request;
  Bytes max_journal;
  std::filesystem::path result_file;
  std::chrono::milliseconds idle_timeout{};

  static auto fields(auto& m) {
    return std::tie(m.id, m.policy, m.request, m.max_journal, m.result_file, m.idle_timeout);
  }
};

/// One command for a warm sandbox. The descriptors that it has travel with it, in this order.
struct Call {
  Request request;
  bool has_input = false;
  bool has_out = false;
  bool has_err = false;
  bool wants_frames = false;  ///< For the caller's callbacks.

  static auto fields(auto& m) {
    return std::tie(m.request, m.has_input, m.has_out, m.has_err, m.wants_frames);
  }
};

}  // namespace cordon::background
