// The calls of `cordon serve`, as docs/schemas/serve.schema.json has them. Pure.
#pragma once

#include <string>
#include <vector>

#include "api/rpc.hpp"
#include "cordon/request.hpp"

namespace cordon::serve {

/// It changes only if a client that follows the schema would break.
inline constexpr int protocol_version = 1;
inline constexpr std::size_t largest_message = 256U << 20U;

enum class Method {
  hello,
  open,
  close,
  run,
  read_file,
  write_file,
  copy_in,
  copy_out,
  diff,
  apply,
  update,
  checkpoint,
  restore,
  checkpoints,
  verify,
  review
};

/// Each method has some of these.
struct Call {
  Method method = Method::hello;
  std::string sandbox;
  std::vector<std::string> flags;  ///< Its options, as the command line has them.
  Request request;
  std::optional<std::string> data;  ///< A command's stdin, or a file's content.
  std::string path;                 ///< In the sandbox.
  std::string host_path;
  std::vector<std::string> paths;
  std::string name;  ///< Of a checkpoint, or of a branch.
  std::uint64_t max_bytes = 128U << 20U;
  bool streams = false;
  bool keeps_processes = false;
  bool names_tests = false;
  bool discards = false;
};

/// Throws rpc::Error.
Call read_call(const rpc::Message& message);

}  // namespace cordon::serve
