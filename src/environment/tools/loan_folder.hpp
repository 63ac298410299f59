#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::environment {

/// A folder of Cordon's cache that holds just the loan's files and these links, so that one mount
/// shows them and nothing else of the caches that they come from. Empty if there are none.
std::filesystem::path fill_loan_folder(const ecosystems::Loan& loan,
                                       const std::map<std::string, std::string>& links);

}  // namespace cordon::environment
