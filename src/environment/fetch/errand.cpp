#include "environment/fetch/errand.hpp"

#include "base/host/capture.hpp"
#include "base/host/log.hpp"
#include "base/text/colour.hpp"
#include "environment/fetch/mirrors.hpp"
#include "environment/tools/toolchains.hpp"
#include "policy/hosts.hpp"
#include "project/not_run.hpp"
#include "protocol/tree_receiver.hpp"

namespace cordon::environment {
namespace {

Policy policy_for_fetch(const Policy& given, const std::string& image) {
  Policy policy = policy::closed(given);
  policy.image = image;
  policy.mode = Mode::scratch;
  policy.max_mode.reset();
  policy.workspace_path = WorkspacePath::fixed;
  policy.limits.timeout = std::chrono::hours(1);
  return policy;
}

/// Throws protocol::Malformed for a path that has no place in a layer.
void check_entry(const protocol::TreeEntry& entry) {
  namespace inside = policy::inside;
  const std::string whole = "/" + entry.path;
  const auto is_below = [&](const char* area) {
    return whole.starts_with(cat(area, "/")) && !whole.ends_with('/');
  };
  if (!(is_below(inside::workspace) || is_below(inside::home) || is_below(inside::packages)) ||
      contains_any(whole + "/", {"/../", "/./", "//"}) || is_within(whole, "/workspace/.git") ||
      entry.kind > protocol::TreeEntry::Kind::link)
    throw protocol::Malformed("an entry came that was not asked for");
}

}  // namespace

Provided workplace_on(const Plan& plan, const std::string& image) {
  Provided made =
      with_callers_tools(policy_for_fetch(plan.policy, image), plan.files(), plan.checkout);
  made.additions.host_path = policy::inside::workspace;
  made.additions.is_for_project = true;
  made.additions.ca_file = plan.dependencies.ca_file;
  made.additions.packages.emplace();
  return made;
}

void let_read(Provided& workplace, const Plan& plan, const std::vector<std::string>& hosts) {
  for (const auto* patterns : {&hosts, &plan.policy.build_hosts}) {
    for (const std::string& pattern : *patterns)
      append(workplace.additions.grants,
             policy::parse_grants(pattern, policy::Grant::Access::read));
  }
  add_mirrors(plan.dependencies, workplace.additions);
}

Errand::Errand(const Provided& workplace, const DependencyOptions& options, std::stop_token stop)
    : options_(options), stop_(std::move(stop)) {
  std::filesystem::create_directory(empty_.get());
  Policy policy = workplace.policy;
  policy.workspace = empty_.get();
  policy.hide.clear();
  session_.open(policy, stop_, workplace.additions);
}

Errand::~Errand() {
  if ((removal_.valid() ? removal_.get() : session_.close()) != Cleanup::confirmed)
    log::warn("the fetch's container was not seen to go");
}

void Errand::finish() {
  removal_ = std::async(std::launch::async, [this] { return session_.close(); });
}

std::string Errand::run(const std::string& step, const Request& request, const Hint& hint) {
  constexpr std::size_t largest_answer = 64U << 20U;
  std::string answer;
  std::string output;
  const auto watch = [&](Stream stream, std::string_view bytes) {
    if (stream == Stream::out && answer.size() < largest_answer) answer += bytes;
    host::keep_tail(output, bytes);
    const auto lines = split(trim(output), '\n');
    if (!lines.empty()) log::progress(without_tokens(without_colour(lines.back()), options_));
    return true;
  };
  const Result result = session_.run(request, {.on_output = watch}, stop_);
  log::progress("");
  log::debug(without_tokens(output, options_));
  project::throw_unless_it_ran(step, result);
  // A tool may pass over an optional package, and the snapshot would then lack it for good.
  const bool lacks_a_host = any_of(result.connections, [&](auto& one) {
    const policy::Grant* granted = policy::find_grant(session_.plan().grants, {one.host, one.port});
    return !one.allowed && one.port != 0 && (granted == nullptr || granted->is_public_only);
  });
  if (result.succeeded() && (may_be_refused || !lacks_a_host)) return answer;
  std::string detail =
      cat(step, result.succeeded() ? " was incomplete" : " " + describe(result.ending));
  for (const std::string& warning : result.warnings) {
    if (!warning.starts_with("enforcement is")) detail += ". " + warning;
  }
  if (const std::string next = hint ? hint(output) : ""; !next.empty()) detail += ". " + next;
  throw project::NotRun(Basis::sandbox_image_build_failed,
                        without_tokens(cat(detail, ". Its output ends with:\n",
                                           last_characters(trim(without_colour(output)), 2000)),
                                       options_));
}

void Errand::receive(const std::vector<std::string>& patterns,
                     const std::vector<std::string>& left_out,
                     const sandbox::TreeHandler& handler) {
  const protocol::Fetch wanted{patterns, session_.plan().policy.limits.disk.count, UINT32_MAX, true,
                               left_out};
  const auto begin = [&](protocol::TreeEntry entry) {
    check_entry(entry);
    handler.on_entry(std::move(entry));
  };
  const auto notes = sandbox::fetch_tree(session_, wanted, {begin, handler.on_data}, stop_);
  if (notes.empty()) return;
  throw project::NotRun(Basis::sandbox_image_build_failed,
                        cat("the fetched packages cannot be kept: ", printable(notes[0]),
                            notes[0].ends_with("limit") ? ", which --disk raises" : ""));
}

std::uint64_t Errand::keep(const std::vector<std::string>& patterns,
                           const std::vector<std::string>& left_out, store::Writer& writer) {
  std::uint64_t bytes = 0;
  const auto begin = [&](const protocol::TreeEntry& entry) {
    writer.frames().add(entry);
    bytes += 4096;
  };
  const auto add = [&](std::string_view data) {
    writer.frames().add(protocol::Type::tree_data, data);
    bytes += data.size();
  };
  receive(patterns, left_out, {begin, add});
  return bytes;
}

void Errand::copy_out(const std::string& inside, const std::filesystem::path& folder) {
  const std::string start = inside.substr(1) + '/';
  protocol::TreeReceiver receiver(folder);
  const auto begin = [&](protocol::TreeEntry entry) {
    if (!entry.path.starts_with(start))
      throw protocol::Malformed("an entry came that was not asked for");
    entry.path.erase(0, start.size());
    entry.mode =
        entry.kind == protocol::TreeEntry::Kind::file && (entry.mode & 0111U) == 0 ? 0644 : 0755;
    receiver.begin(entry);
    receiver.set_mode(entry.mode);
  };
  receive({Glob::literal(start) + '*'}, {},
          {begin, [&](std::string_view data) { receiver.write(data); }});
  receiver.finish();
}

Request script_with(const std::string& script, const std::vector<std::string>& arguments) {
  Request request = shell(script);
  request.argv.emplace_back("sh");
  append(request.argv, arguments);
  return request;
}

}  // namespace cordon::environment
