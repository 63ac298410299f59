#include "changes/new_files.hpp"

#include <algorithm>

#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "changes/commits.hpp"
#include "git/index.hpp"

namespace cordon::changes {

void NewFiles::Rules::keep_ignored(std::set<std::string>& paths, const std::stop_token& stop) {
  std::vector<std::string> asked;
  std::copy_if(paths.begin(), paths.end(), std::back_inserter(asked),
               [this](const std::string& path) { return !answers.contains(path); });
  const auto ignored = git::ignored_among(asked, rules, stop);
  for (const std::string& path : asked) answers[path] = ignored.contains(path);
  std::erase_if(answers, [&](const auto& entry) { return !paths.contains(entry.first); });
  std::erase_if(paths, [this](const std::string& path) { return !answers.at(path); });
}

git::IgnoreRules NewFiles::rules_now(const Listing& listing, const std::stop_token& stop) {
  git::IgnoreRules rules = sent_rules_.rules;
  for (const std::string& path : listing.deleted) rules.files.erase(child_path(rules.prefix, path));
  std::vector<const Found*> files;
  for (const auto* list : {&listing.touched, &listing.added}) {
    for (const Found& file : *list) {
      if (base_name(file.path) == ".gitignore" && file.size <= largest_small_file)
        files.push_back(&file);
    }
  }
  helpers_.fetch(files, stop);
  for (const Found* file : files) {
    const FileState* state = helpers_.state_of(file->path);
    if (state != nullptr && state->kind != FileState::Kind::link && helpers_.blobs().has(state->id))
      rules.files[child_path(rules.prefix, file->path)] =
          host::read_file(helpers_.blobs().path(state->id), largest_small_file);
  }
  return rules;
}

void NewFiles::remove_tracked(std::set<std::string>& paths, const Listing& listing,
                              const std::stop_token& stop) {
  for (const auto& [folder, files] : listing.git) {
    const auto index = std::find_if(files.begin(), files.end(), [](const Found& file) {
      return file.is_touched && below_git(file.path) == "index";
    });
    // A repository that a build cloned into an ignored folder is no work of anybody's.
    const auto own = index == files.end() ? std::nullopt : host_repository(about_, folder);
    if (index == files.end() || (!folder.empty() && !own)) continue;
    helpers_.fetch({&*index}, stop);
    const FileState* state = helpers_.state_of(index->path);
    if (state == nullptr) throw std::runtime_error("git's index " + helpers_.why_not(index->path));
    git::Index(helpers_.blobs().path(state->id), own)
        .for_each([&, &top = folder](const git::IndexEntry& entry) {
          paths.erase(child_path(top, entry.path));
        });
  }
}

std::set<std::string> NewFiles::find_moved(const Listing& listing, const std::stop_token& stop) {
  std::set<std::string> moved;
  if (listing.deleted.empty()) return moved;
  std::set<std::uint64_t> sizes;
  std::set<std::string> contents;
  for (const std::string& path : listing.deleted) {
    sizes.insert(sent_.at(path).size);
    contents.insert(sent_.at(path).state.id);
  }
  std::vector<const Found*> alike;
  for (const Found& file : listing.added) {
    if (file.was_sent) moved.insert(file.path);
    if (!file.was_sent && file.size > 0 && sizes.contains(file.size)) alike.push_back(&file);
  }
  helpers_.fetch(alike, stop);
  for (const Found* file : alike) {
    const FileState* state = helpers_.state_of(file->path);
    if (state != nullptr && contents.contains(state->id)) moved.insert(file->path);
  }
  if (moved.size() < listing.deleted.size()) moved.merge(find_namesakes(listing));
  return moved;
}

// Saving a file after its move can make another file of it, and then only its name is left to go
// by. A build's output that has such a name is usually on the host too, or is one of many.
std::set<std::string> NewFiles::find_namesakes(const Listing& listing) const {
  std::map<std::string_view, std::size_t> deleted;
  for (const std::string& path : listing.deleted) ++deleted[base_name(path)];
  std::map<std::string_view, std::set<std::string>> by_name;
  for (const Found& file : listing.added) {
    const std::string_view name = base_name(file.path);
    for (const auto former : {name, name.substr(0, name.find_last_of(".~"))}) {
      if (deleted.contains(former) && !git::has_entry(about_.workspace / file.path))
        by_name[former].insert(file.path);
    }
  }
  std::set<std::string> namesakes;
  for (auto& [name, paths] : by_name) {
    if (paths.size() <= deleted.at(name) + 1) namesakes.merge(paths);
  }
  return namesakes;
}

NewFiles::Chosen NewFiles::choose(const Listing& listing, const std::stop_token& stop) {
  std::set<std::string> ignored;
  for (const Found& file : listing.added) ignored.insert(file.path);
  for (const std::string& folder : listing.closed) {
    if (!folder.empty()) ignored.insert(child_path(folder, "x"));
  }
  sent_rules_.keep_ignored(ignored, stop);
  if (!ignored.empty()) {
    git::IgnoreRules now = rules_now(listing, stop);
    if (now.files != own_rules_.rules.files) own_rules_ = {std::move(now)};
    if (own_rules_.rules.files != sent_rules_.rules.files) own_rules_.keep_ignored(ignored, stop);
    remove_tracked(ignored, listing, stop);
  }
  Chosen chosen{.moved = find_moved(listing, stop)};
  for (const Found& file : listing.added) {
    if (!ignored.contains(file.path) || chosen.moved.contains(file.path))
      chosen.files.push_back(&file);
  }
  for (const std::string& folder : listing.closed) {
    const auto is_below = [&](const auto& entry) { return is_within(entry.first, folder); };
    if (!ignored.contains(child_path(folder, "x")) || any_of(sent_, is_below))
      chosen.closed.push_back(folder);
  }
  return chosen;
}

}  // namespace cordon::changes
