// What a model reads. Whatever it must not miss is said in words, not only in a field. Pure.
#pragma once

#include "cordon/check.hpp"
#include "cordon/review.hpp"
#include "cordon/verify.hpp"

namespace cordon::mcp {

struct Text {
  std::string summary;  ///< Cordon's own words. They come first, so no output can pass for them.
  std::string rest;     ///< What the structured result also has in its fields.
};

std::string notes(const std::vector<std::string>& warnings);
/// A stream under a heading, or nothing if it is empty.
std::string section(const char* name, const Captured& stream);

Text text_for(const Result& result);
Text text_for(const Verdict& verdict);
Text text_for(const Review& review);
Text text_for(const CheckReport& report);

/// Each cuts a report down to what a model can read.
void shorten(Verdict& verdict, bool keeps_all_output);
void shorten(CheckReport& report);
void shorten(Review& review);

/// Most remedies are flags, which are the operator's and may widen access. A model gets none.
void withhold_remedy(Reason& reason);

}  // namespace cordon::mcp
