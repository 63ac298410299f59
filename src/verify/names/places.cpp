#include "verify/names/places.hpp"

#include "base/text/strings.hpp"
#include "ecosystems/ecosystem.hpp"
#include "verify/changes.hpp"

namespace cordon::verification {

std::string Places::file_named(std::string_view written, std::string_view suite) {
  if (by_name_.empty()) {
    for (const std::string& path : files_.list()) by_name_.emplace(base_name(path), path);
  }
  if (any_of(split(written, '/'), ecosystems::holds_packages)) return "";
  while (written.starts_with("./") || written.starts_with("../"))
    written.remove_prefix(written.find('/') + 1);
  const std::string as_path = cat(replace_all(suite, ".", "/"), '/');
  std::string_view best;
  std::size_t best_score = 0;
  const auto [first, last] = by_name_.equal_range(base_name(written));
  for (auto entry = first; entry != last; ++entry) {
    const std::string path = cat('/', entry->second);
    if (!path.ends_with(cat('/', written)) && !written.ends_with(path)) continue;
    std::size_t score = 1 + (written.ends_with(entry->second) ? path.size() : 0);
    for (const std::string& folder : ecosystems::words_of(folder_of(path), '/'))
      score += contains(as_path, folder + '/') ? 1000 : 0;
    if (score > best_score) best = entry->second, best_score = score;
  }
  return std::string(best);
}

std::string Places::find(std::string_view text, std::string_view suite) {
  std::string other;
  for (auto colon = text.find_first_of(":\""); colon != std::string_view::npos;
       colon = text.find_first_of(":\"", colon + 1)) {
    auto rest = text.substr(colon);
    for (const std::string_view joint : {"\", line ", ":line ", ":"}) {
      if (!rest.starts_with(joint)) continue;
      rest.remove_prefix(joint.size());
      break;
    }
    const auto line = rest.substr(0, rest.find_first_not_of("0123456789"));
    if (line.empty() || line.size() > 8) continue;
    const auto before = text.substr(0, colon);
    const std::string file =
        file_named(before.substr(before.find_last_of(" \t\n([\"':") + 1), suite);
    if (file.empty()) continue;
    if (file == suite || is_test_path(file)) return cat(file, ':', line);
    if (other.empty()) other = cat(file, ':', line);
  }
  return other;
}

std::string Places::of_title(std::string_view name, const std::string& suite) const {
  if (name == suite || !files_.is_listed(suite)) return "";
  const std::string text = files_.text(suite);
  std::size_t at = 0;
  const std::string titles = replace_all(name, " > ", "\n");
  const auto is_letter = [&](std::size_t place) {
    return place < text.size() && std::isalnum(static_cast<unsigned char>(text[place])) != 0;
  };
  for (const auto title : split(titles, '\n')) {
    at = text.find(title, at);
    while (at != std::string::npos && (is_letter(at - 1) || is_letter(at + title.size())))
      at = text.find(title, at + 1);
  }
  if (at == std::string::npos) return "";
  return cat(suite, ':',
             1 + std::count(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(at), '\n'));
}

}  // namespace cordon::verification
