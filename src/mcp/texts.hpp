// What a model reads. Whatever it must not miss is said in words, not only in a field. Pure.
#pragma once

#include "cordon/check.hpp"
#include "cordon/verify.hpp"

namespace cordon::mcp {

std::string text_for(const Result& result);
std::string text_for(const Verdict& verdict);
std::string text_for(const CheckReport& report);

/// Most remedies are flags, which are the operator's and may widen access. A model gets none.
void withhold_remedy(Reason& reason);

}  // namespace cordon::mcp
