#include "gateway/mask.hpp"

#include "base/document/url.hpp"
#include "base/document/value.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {

void Mask::add(std::string_view value) {
  const std::string quoted = document::serialize(document::Value(std::string(value)));
  const std::string in_json = quoted.substr(1, quoted.rfind('"') - 1);
  std::vector<std::string> all{std::string(value), in_json, replace_all(in_json, "/", "\\/"),
                               document::percent_encode(value)};
  // Base64 spells it in three ways, by what stands before it. The digits at its ends also depend
  // on its neighbours, and are left out.
  for (std::size_t before = 0; before < 3; ++before) {
    const std::string digits = to_base64(cat(std::string(before, ' '), value));
    all.push_back(digits.substr(0, (before + value.size()) * 8 / 6));
    all.back().erase(0, (before * 8 + 5) / 6);
  }
  for (const std::string& spelling : all) {
    if (!spelling.empty() && !has_item(spellings_, spelling)) spellings_.push_back(spelling);
    longest_ = std::max(longest_, spelling.size());
  }
}

std::string Mask::whole(std::string_view text) const {
  std::string masked(text);
  for (const std::string& spelling : spellings_) {
    for (auto at = text.find(spelling); at != std::string_view::npos;
         at = text.find(spelling, at + 1))
      masked.replace(at, spelling.size(), spelling.size(), '*');
  }
  return masked;
}

// A shorter end is passed on, or a conversation would stall on a message's last letter. If the
// value does follow, the rest of it is still masked.
std::size_t Mask::doubtful_end(std::string_view text) const {
  constexpr std::size_t shortest = 4;
  for (std::size_t size = std::min(text.size(), longest_); size >= shortest; --size) {
    const std::string_view end = text.substr(text.size() - size);
    if (any_of(spellings_, [&](auto& one) { return one.size() > size && one.starts_with(end); }))
      return size;
  }
  return 0;
}

std::string Mask::next(std::string_view piece, bool is_last) {
  recent_ += piece;
  const std::size_t unsent = held_ + piece.size();
  held_ = is_last ? 0 : std::min(unsent, doubtful_end(recent_));
  std::string masked = whole(recent_).substr(recent_.size() - unsent, unsent - held_);
  recent_.erase(0, recent_.size() - std::min(recent_.size(), 2 * longest_));
  return masked;
}

}  // namespace cordon::gateway
