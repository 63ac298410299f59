#include "background/journal/entry.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "base/host/environment.hpp"
#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"
#include "base/text/units.hpp"
#include "sandbox/head_tail.hpp"
#include "sandbox/record.hpp"

namespace cordon::journal {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t largest_record = std::size_t{16} << 30U;

std::string_view noun(Kind kind) {
  return kind == Kind::run ? "detached run" : "warm sandbox";
}

Refusal damaged(const fs::path& file, const document::Invalid& error) {
  return {Code::invalid_request, cat(file, ": ", error.what()),
          "read it with the release that wrote it, or remove its folder"};
}

/// Both ends of a stream's file, as a result would have kept them.
Captured ends_of(const fs::path& path) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const Bytes limit = Limits().max_output;
  const auto size = file ? static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_END)) : 0;
  const auto part = [&](std::uint64_t from, std::uint64_t count) {
    std::string bytes(count, '\0');
    bytes.resize(
        std::max<ssize_t>(::pread(file.get(), bytes.data(), count, static_cast<off_t>(from)), 0));
    return bytes;
  };
  const std::uint64_t head = std::min(size, limit.count);
  const std::uint64_t tail = std::min(size - head, limit.count);
  sandbox::HeadTail kept(limit);
  kept.add(part(0, head));
  kept.add(part(size - tail, tail));
  Captured captured = std::move(kept).finish();
  captured.dropped += size - head - tail;
  return captured;
}

constexpr const char* reserved_name = "exit.part";
constexpr const char* cannot_write = "the journal cannot be written";

}  // namespace

std::string serialize(const Meta& meta) {
  const bool is_process = !meta.warm_id.empty();
  document::Value value = document::object(
      {{"format", is_process ? 2 : 1},
       {"kind", is_process               ? "process"
                : meta.kind == Kind::run ? "run"
                                         : "sandbox"},
       {"started_ms",
        std::chrono::duration_cast<milliseconds>(meta.started.time_since_epoch()).count()},
       {"workspace", meta.workspace},
       {"argv", meta.argv},
       {"engine_program", meta.engine_program},
       {"if_lost", sandbox::to_record(meta.if_lost)}});
  if (is_process) value.add("in", meta.warm_id);
  document::Value labels = document::object();
  for (const auto& [key, text] : meta.labels) labels.add(key, text);
  if (!meta.labels.empty()) value.add("labels", labels);
  return document::serialize(value);
}

Meta parse_meta(std::string_view text) {
  const document::Value document = document::parse(text);
  const document::Field root(document);
  const document::Field format = root.require("format");
  if (format.integer(1, INT32_MAX) > format_version)
    format.fail("is newer than this release of Cordon");
  constexpr std::uint64_t last_representable_ms = INT64_MAX / 1'000'000;
  const std::string kind = root.require("kind").text();
  std::map<std::string, std::string> labels;
  for (const document::Member& label : document["labels"].members())
    labels[label.key] = label.value.text();
  return {.kind = is_one_of(kind, {"run", "process"}) ? Kind::run : Kind::sandbox,
          .started = std::chrono::system_clock::time_point(
              milliseconds(root.require("started_ms").integer(0, last_representable_ms))),
          .workspace = root.require("workspace").text(),
          .argv = root.require("argv").texts(),
          .engine_program = root.require("engine_program").text(),
          .if_lost = sandbox::from_record(root.require("if_lost")),
          .warm_id = kind == "process" ? root.require("in").text() : "",
          .labels = labels};
}

fs::path entries_folder() {
  return host::state_folder() / "runs";
}

fs::path changes_folder() {
  return host::state_folder() / "changes";
}

bool is_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::vector<std::string> all_ids(const fs::path& folder) {
  std::vector<std::string> ids;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (is_id(entry.path().filename().native())) ids.push_back(entry.path().filename());
  }
  return ids;
}

os::Fd open_control(const fs::path& folder) {
  return os::Fd(
      ::open((folder / names::control).c_str(), O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
}

std::filesystem::path losses_folder() {
  return host::cache_folder() / "lost";
}

Entry::Entry(const std::string& named, std::optional<Kind> kind) {
  const std::string id = find_id(named);
  folder_ = entries_folder() / id;
  const auto status = is_id(id) ? host::status_of(folder_) : std::nullopt;
  const bool is_own = status && status->st_uid == ::geteuid();
  const auto text =
      is_own ? host::read_file_if_readable(folder_ / names::meta, largest_record) : std::nullopt;
  if (const auto cause = !text && is_id(id)
                             ? host::read_file_if_readable(losses_folder() / id, 4096)
                             : std::nullopt) {
    throw Refusal(Code::start_failed, cat("the warm sandbox ", quote(id), " ", *cause),
                  host::status_of(changes_folder() / id)
                      ? cat("go on with its files: cordon open --from ", id)
                      : "open a new one");
  }
  if (!text && is_id(id) && host::status_of(changes_folder() / id)) {
    throw Refusal(Code::invalid_request, cat("the warm sandbox ", quote(id), " has closed"),
                  cat("its changes were kept: 'cordon diff ", id,
                      "' shows them, and 'cordon open --from ", id, "' goes on with them"));
  }
  if (!text) {
    throw Refusal(Code::invalid_request,
                  cat("there is no ", kind ? noun(*kind) : "entry", " with the id ", quote(id)),
                  kind == Kind::sandbox
                      ? "it may have closed when it was idle; 'cordon ps' lists the open ones"
                      : "'cordon ps' lists the ids");
  }
  try {
    meta_ = parse_meta(*text);
  } catch (const document::Invalid& error) {
    throw damaged(folder_ / names::meta, error);
  }
  if (kind && meta_.kind != *kind) {
    throw Refusal(Code::invalid_request,
                  cat(quote(id), " is a ", noun(meta_.kind), ", not a ", noun(*kind)),
                  "'cordon ps' lists the ids");
  }
  control_ = open_control(folder_);
}

bool Entry::wait_for_end(os::Clock::time_point deadline, int stop_fd) const {
  return !control_ ||
         os::wait_for_no_reader(control_.get(), folder_ / names::control, deadline, stop_fd);
}

void Entry::request_stop() const {
  if (control_) os::write_some(control_.get(), "s");
}

Result Entry::result() const {
  if (const auto text = host::read_file_if_readable(folder_ / names::exit, largest_record)) {
    try {
      const document::Value record = document::parse(*text);
      return sandbox::from_record(document::Field(record));
    } catch (const document::Invalid& error) {
      throw damaged(folder_ / names::exit, error);
    }
  }
  Result lost = meta_.if_lost;
  lost.out = ends_of(folder_ / names::of(Stream::out));
  lost.err = ends_of(folder_ / names::of(Stream::err));
  return lost;
}

Writer::Writer(const std::string& id, const std::string& name, const Meta& meta, Bytes limit)
    : limit_(limit) {
  host::make_private_folder(host::state_folder());
  folder_ = host::make_private_folder(entries_folder()) / id;
  if (::mkdir(folder_.c_str(), 0700) != 0) os::throw_errno(cannot_write);
  try {
    create(name, meta);
  } catch (const std::exception&) {
    discard();
    throw;
  }
}

void Writer::create(const std::string& name, const Meta& meta) {
  const auto open = [this](const char* file, int flags) {
    return os::open_file(folder_ / file, flags, cannot_write);
  };
  if (::mkfifo((folder_ / names::control).c_str(), 0600) != 0) os::throw_errno(cannot_write);
  control_ = open(names::control, O_RDWR);
  if (!name.empty()) {
    const os::Fd lock = host::lock_file(host::state_folder() / "names.lock", {});
    require_free_name(name);
    host::replace_file(folder_ / names::name, name, 0600);
  }
  const std::string text = serialize(meta);
  if (meta.kind == Kind::run) {
    streams_ = {open(names::of(Stream::out), O_WRONLY | O_CREAT),
                open(names::of(Stream::err), O_WRONLY | O_CREAT)};
    // A run that fills the disk must still be able to say so.
    reserved_ = open(reserved_name, O_WRONLY | O_CREAT);
    if (!os::reserve_space(reserved_.get(), text.size() + (16U << 10U)))
      os::throw_errno(cannot_write);
  }
  set_meta(meta);
}

bool Writer::append(Stream stream, std::string_view bytes) {
  if (problem_) return false;
  const std::string_view allowed = bytes.substr(0, limit_.count - written_);
  try {
    os::write_all(streams_.at(static_cast<std::size_t>(stream)).get(), allowed,
                  "its journal cannot be written");
    written_ += allowed.size();
    if (allowed.size() < bytes.size())
      problem_ = "its journal reached the limit of " + format_size(limit_);
  } catch (const std::system_error& error) {
    problem_ = error.what();
  }
  return !problem_;
}

void Writer::write_exit(const Result& result) {
  const std::string text = document::serialize(sandbox::to_record(result)) + '\n';
  ::lseek(reserved_.get(), 0, SEEK_SET);
  os::write_all(reserved_.get(), text, cannot_write);
  if (::ftruncate(reserved_.get(), static_cast<off_t>(text.size())) != 0)
    os::throw_errno(cannot_write);
}

void Writer::finish(Result result) {
  try {
    write_exit(result);
  } catch (const std::system_error&) {
    result.out = {.dropped = result.out.bytes()};
    result.err = {.dropped = result.err.bytes()};
    write_exit(result);
  }
  // After a crash of the machine, an exit record must not vouch for output that never got to disk.
  for (const os::Fd& stream : streams_) os::flush_to_disk(stream.get());
  os::flush_to_disk(reserved_.get());
  fs::rename(folder_ / reserved_name, folder_ / names::exit);
}

}  // namespace cordon::journal
