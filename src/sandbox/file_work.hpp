// The supervisor's own work on files, in this process's sandbox or in another's.
#pragma once

#include "protocol/copied_tree.hpp"
#include "sandbox/session.hpp"

namespace cordon::sandbox {

using FileRunner =
    std::function<Result(const protocol::FileJob&, const Io&, const std::stop_token&)>;

inline constexpr std::chrono::minutes longest_file_work{10};

/// Beside the sandbox's commands.
FileRunner file_runner(Session& session, std::string user = {});

/// Runs something with this Io.
using Runner = std::function<Result(const Io&)>;

/// Passes on its stdout, and what `on_bytes` throws. Throws a Refusal unless it succeeds.
void read_bytes(const Runner& run, Stdin input,
                const std::function<void(std::string_view)>& on_bytes);

/// For a job that only takes input. Throws a Refusal unless it succeeds.
void feed(const FileRunner& run, const protocol::FileJob& job, Stdin input,
          const std::stop_token& stop);
/// Has the supervisor store what `produce` puts into an outbox, as in FileJob::Kind::restore.
using Producer = std::function<void(protocol::Outbox&, protocol::TreeSender&)>;
void put_files(const FileRunner& run, const Producer& produce, const std::stop_token& stop);
/// As read_bytes(), for frames that end with a TreeEnd, whose notes it returns.
std::vector<std::string> read_frames(const Runner& run, Stdin input,
                                     const std::function<void(const protocol::Frame&)>& on_frame);

}  // namespace cordon::sandbox
