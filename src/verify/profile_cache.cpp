#include "verify/profile_cache.hpp"

#include "git/command.hpp"
#include "protocol/copied_tree.hpp"
#include "sandbox/fetch.hpp"
#include "sandbox/file_work.hpp"
#include "verify/names/reports.hpp"
#include "verify/setting.hpp"

namespace cordon::verification {
namespace {

using protocol::FileJob;
using Seconds = std::chrono::seconds;

os::FileTime time_now() {
  return std::chrono::system_clock::now().time_since_epoch();
}

std::optional<int> git_status(const git::Repository& repository, const host::Argv& arguments,
                              const std::stop_token& stop) {
  return host::capture(git::command(repository, arguments), {.stop = stop}).status;
}

}  // namespace

ProfileCache::ProfileCache(environment::Sandbox& sandbox, const VerifyOptions& options,
                           std::stop_token stop)
    : sandbox_(sandbox),
      profile_(sandbox.plan.profile()),
      session_(sandbox.session),
      stop_(std::move(stop)),
      checkout_(sandbox.plan.own_checkout()),
      base_(options.base),
      key_(store::key_of(
          "cache",
          protocol::encode(std::vector<std::string>{
              options.cache_project, options.cache_project.empty() ? checkout_.native() : "",
              sandbox.plan.cell.value().name, session_.report().image_id}))),
      setting_(setting_of(sandbox)),
      began_(time_now() - 20ms),
      is_to_be_taken_(options.cache == CacheUse::write) {
  session_.manifest()->for_each([this](const workspace::Manifest::Entry& entry) {
    sources_[entry.path] = {entry.state, Seconds(entry.modified_s)};
  });
}

std::optional<std::string> ProfileCache::why_unusable(const Description& then) const {
  // What another branch built says nothing about this one. A shallow clone cannot tell.
  const auto repository = then.commit.empty() ? std::nullopt : git::open_enclosing(checkout_);
  const auto is_behind = [&](const std::string& ref) {
    return !ref.empty() &&
           git_status(*repository, {"merge-base", "--is-ancestor", then.commit, ref}, stop_) == 0;
  };
  if (repository && !is_behind("HEAD") && !is_behind(base_) &&
      git_status(*repository, {"cat-file", "-e", then.commit}, stop_) == 0)
    return cat("the commit ", then.commit.substr(0, 12),
               ", which saved it, is behind neither HEAD nor --base");
  if (then.setting != setting_) return "the profile, its tools or its packages have changed";
  if (then.newest > time_now() + 1s) return "it has files from the future";
  return cache::why_unusable(then.sources, sources_, profile_.cache);
}

Verdict::Cache ProfileCache::restore() {
  const auto stored = store::find(key_);
  if (!stored) return {.detail = "there is none yet"};
  const auto then = protocol::decode<Description>(stored->description);
  const auto problem = why_unusable(then);
  if (!problem) fill_from(then, stored->held->get());
  return {.restored = !problem, .detail = problem.value_or(""), .commit = then.commit};
}

void ProfileCache::fill_from(const Description& then, int frames) {
  // Some tools compare whole seconds, and some warn of a time that is yet to come.
  const os::FileTime after_cache = std::chrono::floor<Seconds>(then.newest) + 1s;
  cache::set_times(then.sources, sources_, after_cache);

  protocol::Outbox times;
  const std::vector<Glob> reports = anchored_globs(profile_.reports);
  for (const auto& [path, source] : sources_) {
    if (any_covers(reports, path)) continue;  // Its time shows that no command wrote it.
    const auto whole = std::chrono::floor<Seconds>(source.modified);
    times.add(protocol::TreeEntry{
        .path = path,
        .modified_s = whole.count(),
        .modified_ns = static_cast<std::uint32_t>((source.modified - whole).count())});
  }
  times.add(protocol::TreeEnd{});
  try {
    const sandbox::FileRunner run = sandbox::file_runner(session_);
    sandbox::feed(run, {.kind = FileJob::Kind::set_times}, std::string(times.pending()), stop_);
    sandbox::feed(run, {.kind = FileJob::Kind::store_from_root}, Descriptor{frames}, stop_);
  } catch (const Refusal& refusal) {
    if (session_.is_open()) store::remove(key_);
    throw Refusal(Code::start_failed, cat("the cache could not be restored: ", refusal.what()),
                  "run it again, which is without that cache");
  }
  // Git would take each file with a new time for a changed one.
  session_.run({.argv = {"git", "update-index", "-q", "--refresh"}}, {}, stop_);
  std::this_thread::sleep_for(after_cache + 20ms - time_now());
  began_ = time_now() - 10ms;
}

void ProfileCache::forget_what_commands_changed() {
  FileJob job{.kind = FileJob::Kind::list,
              .left_out = {"**/.git", cat("**/", policy::inside::package_folder)}};
  const auto run = [&](const Io& io) { return sandbox::file_runner(session_)(job, io, stop_); };
  std::set<std::string> kept;
  sandbox::read_frames(run, {}, [&](const protocol::Frame& frame) {
    const auto found = frame.as<protocol::Found>();
    const auto source = sources_.find(found.path);
    if (source == sources_.end()) return;
    const os::FileTime modified = Seconds(found.modified_s) + os::FileTime(found.modified_ns);
    if (std::chrono::floor<Seconds>(source->second.modified) == Seconds(found.modified_s) &&
        modified < began_)
      kept.insert(found.path);
    source->second.modified = modified;
  });
  for (auto& [path, source] : sources_) {
    if (!kept.contains(path)) source.state.id.clear();
  }
}

void ProfileCache::take() {
  forget_what_commands_changed();
  const policy::Plan& plan = session_.plan();
  const std::string workspace = plan.setup.workspace.substr(1);
  protocol::Fetch wanted{
      .max_bytes = std::min(plan.policy.cache_limit, plan.policy.limits.disk).count,
      .max_files = UINT32_MAX,
      .is_for_snapshot = true};
  std::vector<std::string> folders;
  for (const std::string& folder : profile_.cache) {
    folders.push_back(folder.starts_with("~/") ? cat(policy::inside::home + 1, folder.substr(1))
                                               : child_path(workspace, folder));
    wanted.patterns.push_back(Glob::literal(folders.back()));
  }
  // A later run must not pass these off as its own.
  for (const auto& patterns :
       {profile_.reports, profile_.artifacts,
        mapped(usual_reports, [](const UsualReport& one) { return cat(one.pattern); })}) {
    for (const std::string& pattern : patterns)
      wanted.left_out.push_back(child_path(Glob::literal(workspace), pattern));
  }
  store::Writer& writer = taken_.emplace();
  bool is_wanted = false;
  const auto begin = [&](const protocol::TreeEntry& entry) {
    if (!protocol::is_plain_path(entry.path) ||
        none_of(folders, [&](const auto& folder) { return is_within(entry.path, folder); }))
      throw protocol::Malformed("an entry came that was not asked for");
    is_wanted = !is_within(entry.path, workspace) ||
                !sources_.contains(entry.path.substr(workspace.size() + 1));
    if (!is_wanted) return;
    newest_ = std::max<os::FileTime>(
        newest_, Seconds(std::clamp<std::int64_t>(entry.modified_s, 0, 1LL << 32)));
    writer.frames().add(entry);
  };
  const auto add = [&](std::string_view data) {
    if (is_wanted) writer.frames().add(protocol::Type::tree_data, data);
  };
  const auto notes = sandbox::fetch_tree(session_, wanted, {begin, add}, stop_);
  if (!notes.empty()) throw std::runtime_error(notes[0]);
}

std::chrono::milliseconds ProfileCache::before_command(std::size_t command) {
  const preflight::Preflight& preflight = sandbox_.preflight.value();
  const std::size_t index = profile_.setup.size() + profile_.compile.size() + command;
  const preflight::Step& step = preflight.step(index);
  const bool is_compiled = !profile_.compile.empty();
  const bool is_last = command + 1 == profile_.commands.size();
  const bool may_test = is_compiled || step.possible_runners > 0 ||
                        (is_last && (!step.builds || profile_.tests != project::TestRule::none));
  std::chrono::milliseconds spent{};
  if (!may_test || !std::exchange(is_to_be_taken_, false)) return spent;
  try {
    const auto build = is_compiled ? std::nullopt : preflight.build_part(index);
    if (!build && index == 0)
      throw std::runtime_error("its first command may run tests; build in the profile's 'compile'");
    if (build) spent = session_.run(*build, {}, stop_, {.is_question = true}).duration;
    take();
  } catch (const std::exception& error) {
    problem_ = error.what();
  }
  return spent;
}

void ProfileCache::note_tests(const std::string& command_name) {
  if (std::exchange(is_to_be_taken_, false)) problem_ = command_name + " both built and ran tests";
}

void ProfileCache::save() {
  if (!problem_.empty()) throw std::runtime_error(problem_);
  if (is_to_be_taken_) take();
  const auto repository = git::open_enclosing(checkout_);
  const Description made{setting_, sources_, newest_,
                         repository ? git::tip_of(*repository, "HEAD", stop_) : ""};
  const Policy& policy = session_.plan().policy;
  const std::string description = protocol::encode(made);
  if (taken_.value().size() + description.size() > policy.cache_limit.count)
    throw std::runtime_error("it is larger than the operator's cache_limit");
  taken_.value().commit(key_, description, policy.snapshot_limit);
}

}  // namespace cordon::verification
