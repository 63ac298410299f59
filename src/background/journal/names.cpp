// Finding an entry by its name, or by the start of its id.
#include <set>

#include "background/journal/entry.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::journal {
namespace {

bool lives(const std::string& id) {
  return static_cast<bool>(open_control(entries_folder() / id));
}

fs::path name_file(const std::string& id) {
  const fs::path own = entries_folder() / id / names::name;
  return host::status_of(own) ? own : changes_folder() / id / names::name;
}

}  // namespace

std::string name_of(const std::string& id) {
  return host::read_file_if_readable(name_file(id), 100).value_or("");
}

std::string find_id(const std::string& text) {
  if (text.empty() || is_id(text)) return text;
  std::set<std::string> ids;
  for (const fs::path& folder : {entries_folder(), changes_folder()}) {
    for (std::string& id : all_ids(folder)) ids.insert(std::move(id));
  }
  std::set<std::tuple<bool, fs::file_time_type, std::string>> named;
  std::error_code gone;
  for (const std::string& id : ids) {
    if (name_of(id) == text) named.emplace(lives(id), fs::last_write_time(name_file(id), gone), id);
  }
  if (!named.empty()) return std::get<std::string>(*named.rbegin());
  std::erase_if(ids, [&](const std::string& id) { return !id.starts_with(text); });
  if (ids.size() > 1)
    throw Refusal(Code::invalid_request, cat(ids.size(), " ids start with ", quote(text)),
                  "give more of it; 'cordon ps' lists them");
  return ids.empty() ? text : *ids.begin();
}

void require_name(std::string_view field, const std::string& name) {
  const bool is_plain = lowercase(name).find_first_not_of(
                            "abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
  if (is_plain && !name.empty() && name.size() <= 64 && !contains("-.", name.substr(0, 1)) &&
      !is_id(name))
    return;
  throw Refusal(Code::invalid_request, cat(field, ": ", quote(name), " is not a name"),
                "give up to 64 letters, digits, '-', '_' and '.', which start with neither '-' nor "
                "'.' and are no id");
}

void require_free_name(const std::string& name) {
  require_name("name", name);
  for (const std::string& id : all_ids()) {
    if (name_of(id) == name && lives(id))
      throw Refusal(Code::invalid_request,
                    cat("name: ", id, " is called ", quote(name), " already"),
                    "give another, or end that one");
  }
}

}  // namespace cordon::journal
