#include "verify/tree.hpp"

#include "base/text/spelling.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_state.hpp"
#include "changes/install.hpp"
#include "git/checkout.hpp"
#include "git/command.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "protocol/tree_receiver.hpp"
#include "workspace/scratch.hpp"
#include "workspace/secrets.hpp"

namespace cordon::verification {
namespace {

/// What a scratch copy would hold.
void copy_workspace(const Policy& policy, const std::filesystem::path& folder,
                    const std::stop_token& stop) {
  policy::Plan plan{.policy = policy};
  plan.policy.mode = Mode::scratch;
  protocol::TreeReceiver receiver(folder);
  protocol::Outbox outbox;
  workspace::ScratchCopy(plan, stop).send(outbox, [&] {
    if (stop.stop_requested()) throw Interrupted();
    std::string_view frames = outbox.pending();
    while (const auto frame = protocol::take_frame(frames)) {
      if (frame->type == protocol::Type::tree_data) receiver.write(frame->payload);
      if (frame->type != protocol::Type::tree_entry) continue;
      auto entry = frame->as<protocol::TreeEntry>();
      if (entry.kind == protocol::TreeEntry::Kind::folder) entry.mode |= S_IRWXU;
      receiver.begin(entry);
    }
    outbox.consume(outbox.pending().size());
  });
  receiver.finish();
}

/// The tests would get one file in place of both.
void refuse_names_that_fold(const std::filesystem::path& checkout, const std::stop_token& stop) {
  if (!host::folds_names(checkout)) return;
  std::map<std::string, std::string> spellings;
  const auto note = [&](std::string_view file) {
    for (std::string path(file); !path.empty(); path = folder_of(path)) {
      const std::string& first = spellings.emplace(folded(path), path).first->second;
      if (first != path)
        throw project::NotRun(Basis::no_worktree,
                              cat("this disk takes ", quote(first), " and ", quote(path),
                                  " for one name; rename one of them, or test on Linux"));
    }
  };
  git::list_files(git::open_root(checkout).value(), checkout, git::Listing::tracked, stop, note);
}

/// What the operator shows to the tests is in no commit.
void add_shown_files(const Policy& policy, const std::filesystem::path& folder,
                     const std::stop_token& stop) {
  const workspace::Secrets secrets(policy);
  const host::TemporaryPath stored;
  changes::Blobs blobs(stored.get());
  os::Beneath tree(policy.workspace);
  std::vector<changes::Change> files;
  for (const std::string& path : secrets.find_shown(stop)) {
    if (secrets.is_tracked(path)) continue;
    files.emplace_back().path = path;
    files.back().after = changes::state_on_host(tree, path, &blobs);
  }
  changes::Destination(folder, stop).install(files, blobs);
}

project::NotRun rejected(const std::filesystem::path& patch, std::string_view why) {
  return {Basis::patch_rejected, cat("--patch: ", quote(patch.native()), " ", why)};
}

std::string read_patch(const std::filesystem::path& patch) {
  constexpr std::size_t largest = 256U << 20U;
  std::string text;
  try {
    text = host::read_file(patch, largest);
  } catch (const std::system_error& error) {
    throw rejected(patch, "cannot be read: " + error.code().message());
  }
  if (text.size() > largest) throw rejected(patch, "is larger than 256 MiB");
  text = decode_text_file(text);
  // An editor or a shell has changed all its line ends, if even its headers have them.
  const auto header = text.find("+++ ");
  const auto end = text.find('\n', header == std::string::npos ? 0 : header);
  const bool is_converted = end != std::string::npos && end > 0 && text[end - 1] == '\r';
  text = is_converted ? replace_all(text, "\r\n", "\n") : text;
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

Tree::Tree(const Policy& policy, const std::string& commit, std::stop_token stop)
    : stop_(std::move(stop)) {
  std::filesystem::create_directories(root_.get());
  workspace_ = host::real_path(root_.get()).value();
  if (const auto repository = git::open_enclosing(policy.workspace))
    prefix_ =
        project::path_from("", policy.workspace.lexically_relative(repository->work_tree).native());
  if (commit.empty()) {
    copy_workspace(policy, workspace_, stop_);
    return;
  }
  git::check_out(project::require_repository(policy, "--ref"), commit, root_.get(), stop_);
  refuse_names_that_fold(workspace_, stop_);
  workspace_ = child_path(workspace_.native(), prefix_);
  // A link there could lead to any folder of the host's.
  if (host::real_path(workspace_ / ".") != workspace_)
    throw project::NotRun(Basis::no_worktree, cat("the commit ", commit.substr(0, 12),
                                                  " has no folder ", quote(prefix_)));
  add_shown_files(policy, workspace_, stop_);
}

// A file is only ever replaced, so the two can share it.
Tree::Tree(const Tree& other, const Tree& donor, const std::vector<std::string>& paths)
    : stop_(other.stop_), prefix_(other.prefix_) {
  using enum std::filesystem::copy_options;
  std::filesystem::copy(other.root_.get(), root_.get(),
                        recursive | copy_symlinks | create_hard_links);
  workspace_ = (root_.get() / std::filesystem::relative(other.workspace_, other.root_.get()));
  workspace_ = host::real_path(workspace_).value();
  const host::TemporaryPath stored;
  changes::Blobs blobs(stored.get());
  os::Beneath own(workspace_);
  os::Beneath theirs(donor.workspace_);
  std::vector<changes::Change> files;
  for (const std::string& path : paths) {
    changes::Change change{path, changes::state_on_host(own, path),
                           changes::state_on_host(theirs, path, &blobs)};
    // A folder there is a submodule, or its files are among the paths.
    using Kind = changes::FileState::Kind;
    if (change.after.kind == Kind::folder && change.before.kind != Kind::folder) change.after = {};
    if (change.after != change.before) files.push_back(std::move(change));
  }
  install(files, blobs);
}

void Tree::install(const std::vector<changes::Change>& changes, const changes::Blobs& blobs) {
  changes::Destination(workspace_, stop_).install(changes, blobs);
  track_new_files(changes);
}

// They are part of the change, whatever their names and the ignore rules.
void Tree::track_new_files(const std::vector<changes::Change>& changes) {
  const auto repository = git::open_root(root_.get());
  if (!repository) return;
  std::string paths;
  for (const auto& [path, before, after] : changes) {
    const std::filesystem::path file = workspace_ / path;
    if (before.kind == changes::FileState::Kind::none && after != before &&
        git::enclosing_root(file.parent_path()) == repository->work_tree)
      paths += cat(file.lexically_relative(repository->work_tree), '\0');
  }
  if (paths.empty()) return;
  host::Argv arguments = git::filters_switched_off(*repository, stop_);
  append(arguments, {"update-index", "--add", "--replace", "-z", "--stdin"});
  git::run(git::command(*repository, arguments), paths, stop_);
}

std::vector<changes::Change> Tree::apply(const std::filesystem::path& patch) {
  const std::string text = read_patch(patch);
  const host::TemporaryPath git_folder;
  const git::Repository empty = git::make_empty(workspace_, git_folder.get());
  host::Argv arguments = git::filters_switched_off(empty, stop_);
  append(arguments, {"apply", "--whitespace=nowarn"});
  const auto run = [&](const host::Argv& more) {
    host::Argv all = arguments;
    append(all, more);
    try {
      return git::run(git::command(empty, all), text, stop_);
    } catch (const Refusal& refusal) {
      throw rejected(patch, contains(refusal.what(), "No valid patches")
                                ? "holds no change"
                                : cat("does not apply: ", refusal.reason().message));
    }
  };
  // Only the reverse patch names where a file was before it moved.
  const auto list_paths = [&] {
    std::set<std::string> paths;
    const std::string listed = run({"--numstat", "-z"}) + run({"--numstat", "-z", "--reverse"});
    for (const auto record : split(listed, '\0'))
      paths.emplace(record.substr(record.find('\t', record.find('\t') + 1) + 1));
    return paths;
  };
  std::set<std::string> paths = list_paths();
  // `git diff` starts its paths at the top of the repository.
  if (!prefix_.empty() && all_of(paths, [this](auto& path) { return is_within(path, prefix_); })) {
    arguments.push_back(cat("-p", split(prefix_, '/').size() + 1));
    paths = list_paths();
  }
  run({"--check"});
  const auto state_of = [this](const std::string& path) {
    os::Beneath tree(workspace_);
    return changes::state_on_host(tree, path);
  };
  auto changes = mapped(paths, [&](auto& path) { return changes::Change{path, state_of(path)}; });
  run({});
  for (changes::Change& change : changes) change.after = state_of(change.path);
  track_new_files(changes);
  return changes;
}

}  // namespace cordon::verification
