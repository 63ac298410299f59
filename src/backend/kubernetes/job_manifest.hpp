// Plan -> the objects of a cluster. Pure.
#pragma once

#include "base/document/value.hpp"
#include "base/host/supervisor_file.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

/// The init container.
inline constexpr const char* folder_maker = "folders";

/// The container of the plan's own sandbox, or of its service.
std::string container_of(const policy::Plan& plan);

/// The Job that owns the pod. Unless `lease` is extended, the cluster ends and removes it then.
document::Value job_manifest(const policy::Plan& plan, std::chrono::seconds lease);

/// The ConfigMap with the loader and the files of /etc. It goes with the Job.
document::Value files_manifest(const policy::Plan& plan, const std::string& job_uid,
                               std::string_view loader, std::string_view preload);

/// The first item of a list whose `key` has that value, or null.
const document::Value& item_with(const document::Value& list, const char* key,
                                 std::string_view value);

/// What admission has added to the pod that would widen the sandbox's access.
std::optional<std::string> added_access(const document::Value& job, const document::Value& pod);

/// For the CPU that the node selector names, or else this machine's. Throws a Refusal.
const host::Supervisor& supervisor_of_pod(const Policy& policy);

}  // namespace cordon::backend
