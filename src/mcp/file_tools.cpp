// The tools for the sandbox's files, and for its changes.
#include "base/text/strings.hpp"
#include "cordon/checkpoints.hpp"
#include "mcp/tools.hpp"

namespace cordon::mcp {
namespace {

using protocol::FileJob;

constexpr Bytes largest_edited_file = 16_MiB;

std::string path_of(const ToolCall& call) {
  const document::Field path = call.arguments.require("path");
  if (path.text().empty() || contains(path.text(), {"\0", 1})) path.fail("is not a path");
  return path.text();
}

std::vector<std::string> paths_of(const ToolCall& call) {
  call.arguments.allow_keys({"paths"});
  const auto paths = call.arguments.get("paths");
  return paths ? paths->texts() : std::vector<std::string>();
}

std::string first_of(const std::vector<std::string>& paths) {
  constexpr std::size_t most = 100;
  std::string text;
  for (std::size_t i = 0; i < std::min(most, paths.size()); ++i) text += printable(paths[i]) + '\n';
  return paths.size() > most ? cat(text, "and ", paths.size() - most, " more\n") : text;
}

std::string conflicts_of(const Applied& applied) {
  return first_of(mapped(applied.conflicts, [&](const std::string& path) {
    return changes::describe_conflict(applied, path);
  }));
}

std::string checkpoint_named(const ToolCall& call) {
  call.arguments.allow_keys({"name"});
  return call.arguments.require("name").text();
}

std::string checkpoints_of(const std::string& id) {
  return cat("The checkpoints are: ",
             join(mapped(value_or_throw(list_checkpoints(id)), &CheckpointEntry::name), ", "),
             ".\n");
}

std::size_t count_in(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos;
       at = text.find(part, at + part.size()))
    ++count;
  return count;
}

}  // namespace

std::string Tools::do_file_job(FileJob job, const std::string& input, std::string& said,
                               const ToolCall& call) {
  job.path = path_of(call);
  job.max_bytes = largest_edited_file.count;
  std::string output;
  const auto run = [&](const Io& io) {
    Result result = workplace_.run(
        [&](const std::string& id) { return background::call_for_files(id, job, io, call.stop); },
        call.stop);
    said += notes(result.warnings);
    return result;
  };
  try {
    sandbox::read_bytes(run, input, [&](std::string_view bytes) { output += bytes; });
  } catch (const Refusal& refusal) {
    if (said.empty()) throw;
    throw Refusal(refusal.reason().code, cat(refusal.what(), ". ", trim(said)),
                  refusal.reason().remedy);
  }
  return output;
}

document::Value Tools::read_file(const ToolCall& call) {
  call.arguments.allow_keys({"path", "offset", "limit"});
  const auto number = [&](const char* key, std::uint64_t otherwise) {
    const auto given = call.arguments.get(key);
    return given ? given->integer(1, UINT32_MAX) : otherwise;
  };
  const std::uint64_t first = number("offset", 1);
  const std::uint64_t end = first + number("limit", UINT32_MAX);
  std::string said;
  const std::string content = do_file_job({.kind = FileJob::Kind::read}, "", said, call);
  if (contains(content, {"\0", 1}))
    return text_result(cat(said, "It is a binary file of ", content.size(), " bytes.\n"), true);
  const std::uint64_t room = options_.policy.limits.max_output.count;
  std::string shown;
  std::string_view rest = content;
  std::uint64_t line = 1;
  for (; !rest.empty() && line < end; ++line) {
    const std::string_view text = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (line > first && shown.size() + text.size() > room) break;
    if (line >= first) shown += text.substr(0, room);
    if (line >= first && text.size() > room) said += cat("Line ", line, " is cut short.\n");
    rest.remove_prefix(text.size());
  }
  if (!rest.empty()) said += cat("The file goes on: read it from offset ", line, ".\n");
  if (shown.empty()) said += cat("The file has ", counted(line - 1, "line"), ".\n");
  return text_result(said.empty() || shown.empty() ? shown + said : cat(shown, "\n---\n", said));
}

document::Value Tools::write_file(const ToolCall& call) {
  call.arguments.allow_keys({"path", "content"});
  const std::string content = call.arguments.require("content").text();
  std::string said;
  do_file_job({.kind = FileJob::Kind::write}, content, said, call);
  return text_result(cat("Wrote ", counted(content.size(), "byte"), ".\n", said));
}

document::Value Tools::edit_file(const ToolCall& call) {
  call.arguments.allow_keys({"path", "old_text", "new_text", "all"});
  const document::Field old_field = call.arguments.require("old_text");
  std::string old_text = old_field.text();
  std::string new_text = call.arguments.require("new_text").text();
  const auto all = call.arguments.get("all");
  const bool takes_all = all && all->boolean();
  if (old_text.empty()) old_field.fail("is empty");
  std::string said;
  const std::string content = do_file_job({.kind = FileJob::Kind::read}, "", said, call);
  // A model seldom writes the CRs of a file that has them.
  if (contains(content, "\r\n") && !contains(old_text + new_text, "\r") &&
      count_in(content, "\n") == count_in(content, "\r\n")) {
    old_text = replace_all(old_text, "\n", "\r\n");
    new_text = replace_all(new_text, "\n", "\r\n");
  }
  const std::size_t count = count_in(content, old_text);
  if (count == 0) old_field.fail(cat("is not in the file", said.empty() ? "" : ". ", trim(said)));
  if (count > 1 && !takes_all)
    old_field.fail(cat("is in the file ", count, " times: give more of it, or set all"));
  if (count * new_text.size() > largest_edited_file.count)
    old_field.fail("would make the file too large");
  do_file_job({.kind = FileJob::Kind::write}, replace_all(content, old_text, new_text), said, call);
  return text_result(cat("Replaced it ", counted(count, "time"), ".\n", said));
}

document::Value Tools::diff(const ToolCall& call) {
  const DiffOptions options{DiffOptions::Patch::without_binary_data, paths_of(call)};
  const std::string said = notes(open_copy(call));
  const Diff found = value_or_throw(diff_of(workplace_.id(), options, call.stop));
  std::string text = cat(counted(found.files.size(), "file"), " changed in sandbox ",
                         workplace_.id(), ".\n", said, notes(found.warnings));
  const std::uint64_t room = options_.policy.limits.max_output.count;
  if (found.patch.size() > room) {
    text += cat("The patch is cut short: name some of these paths for the rest.\n",
                first_of(mapped(found.files, &FileChange::path)));
  }
  return text_result(text + found.patch.substr(0, room));
}

document::Value Tools::apply(const ToolCall& call) {
  const ApplyOptions options{.paths = paths_of(call)};
  const std::string before = notes(open_copy(call));
  std::vector<std::filesystem::path> configs;
  if (!options_.config.file.empty()) {
    configs = {std::filesystem::absolute(options_.config.file),
               options_.policy.workspace / options_.config.file};
  }
  const Applied applied =
      changes::apply(background::access_to(workplace_.id()), options, configs, call.stop);
  const std::string said = before + notes(applied.warnings);
  if (!applied.conflicts.empty()) {
    return text_result(
        cat("Nothing was applied, since these are in conflict:\n", conflicts_of(applied),
            "Call update, which takes the host's changes into your copy, and settle them there.\n",
            said),
        true);
  }
  return text_result(cat("Applied ", counted(applied.written.size(), "file"), " to the host.\n",
                         first_of(applied.written), said));
}

document::Value Tools::update(const ToolCall& call) {
  call.arguments.allow_keys({});
  const std::string before = notes(open_copy(call));
  Applied updated = value_or_throw(update_copy(workplace_.id(), call.stop));
  std::string text = cat("Updated ", counted(updated.written.size(), "file"), " from the host.\n",
                         first_of(updated.written));
  if (!updated.conflicts.empty())
    text +=
        "These are in conflict. Those that are listed above now have both sides between <<<<<<< "
        "and >>>>>>>, for you to settle; the others are still as you had them.\n" +
        conflicts_of(updated);
  return text_result(text + before + notes(updated.warnings));
}

document::Value Tools::checkpoint(const ToolCall& call) {
  const std::string name = checkpoint_named(call);
  const std::string before = notes(open_copy(call));
  const CheckpointEntry made = value_or_throw(make_checkpoint(workplace_.id(), name, call.stop));
  return text_result(cat("Saved ", quote(name), ". ", checkpoints_of(workplace_.id()), before,
                         notes(made.warnings)));
}

document::Value Tools::restore(const ToolCall& call) {
  const std::string name = checkpoint_named(call);
  const std::string before = notes(open_copy(call));
  const CheckpointEntry given =
      value_or_throw(restore_checkpoint(workplace_.id(), name, call.stop));
  return text_result(cat("Restored ", quote(name), ", and ended all processes. ",
                         checkpoints_of(workplace_.id()), before, notes(given.warnings)));
}

std::vector<std::string> Tools::open_copy(const ToolCall& call) {
  const protocol::FileJob nothing{.kind = FileJob::Kind::send_listed};
  const Result result = workplace_.run(
      [&](const std::string& id) { return background::call_for_files(id, nothing, {}, call.stop); },
      call.stop);
  if (workplace_.id().empty())
    throw Refusal(Code::start_failed, "the sandbox was lost", "try again");
  return result.warnings;
}

}  // namespace cordon::mcp
