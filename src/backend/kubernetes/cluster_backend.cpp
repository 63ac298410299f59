// A pod, through kubectl. Each service is another container of it.
#include "backend/engine/argv.hpp"
#include "backend/kinds.hpp"
#include "backend/kubernetes/job_manifest.hpp"
#include "backend/kubernetes/pod.hpp"
#include "base/host/environment.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/text/strings.hpp"
#include "policy/cluster.hpp"
#include "policy/enforcement.hpp"

namespace cordon::backend {
namespace {

/// What is left of a container's variables without those that the cluster has added.
std::vector<std::string> images_own(std::vector<std::string> variables,
                                    const document::Value& spec) {
  const auto& added = spec["env"].items();
  std::erase_if(variables, [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('='));
    return name == entry || name.starts_with("KUBERNETES_") || name == "HOSTNAME" ||
           any_of(added, [&](const auto& variable) { return variable["name"].text() == name; });
  });
  return variables;
}

class ClusterBackend : public Backend {
 public:
  /// For a service, `pod` is its owner's.
  ClusterBackend(Kubectl kubectl, std::stop_token stop, std::shared_ptr<Pod> pod = {})
      : kubectl_(std::move(kubectl)),
        stop_(std::move(stop)),
        pod_(std::move(pod)),
        is_service_(pod_ != nullptr) {}

  policy::Plan probe(const Policy& policy, const Survey& survey, SandboxReport& report) override {
    report.engine = policy::cluster_engine;
    report.image = policy.image.value_or("");
    policy_ = policy;
    Policy checked = policy;
    if (is_service_) checked.mode = Mode::scratch;
    policy::refuse_what_a_pod_lacks(checked);
    host_ = survey();
    host_.run_id = host::new_id();
    policy::Plan plan = policy::make_plan(policy_, host_, cluster_facts(), {.id = report.image});
    report.user = plan.user;
    return plan;
  }

  Preview preview(const Policy& policy, const Survey& survey) override {
    SandboxReport unused;
    const policy::Plan plan = probe(policy, survey, unused);
    return {kubectl_.command({"create", "--filename=-"}).argv, plan.policy, plan.warnings,
            document::serialize(job_manifest(plan, first_lease()))};
  }

  std::unique_ptr<Channel> start(const policy::Plan& plan) override {
    container_ = container_of(plan);
    if (!is_service_) {
      pod_ = std::make_shared<Pod>(kubectl_, plan);
      pod_->create(plan, stop_);
      kubectl_ = pod_->kubectl();
    }
    auto channel = pod_->take_channel(container_, stop_);
    channel->link().outbox().add_bytes(supervisor_of_pod(plan.policy).program);
    return channel;
  }

  void assess(policy::Plan& plan, const protocol::Attestation& found,
              SandboxReport& report) override {
    policy::assess(plan, host_, cluster_facts(), found, report);
    const document::Value pod = pod_->admitted();
    policy::ImageFacts image =
        is_service_ ? policy::usual_facts(plan.image.id) : policy::ImageFacts();
    for (const document::Value& spec : pod["spec"]["containers"].items()) {
      if (spec["name"].text() != container_) continue;
      const auto own = images_own(found.variables, spec);
      image.env.insert(image.env.begin(), own.begin(), own.end());
    }
    for (const document::Value& status : pod["status"]["containerStatuses"].items()) {
      if (status["name"].text() == container_) report.image_id = status["imageID"].text();
    }
    image.id = plan.image.id;
    image.workdir = found.workdir;
    plan.env = policy::make_plan(policy_, host_, cluster_facts(), image).env;
    plan.image = image;
  }

  void diagnose(const policy::Plan& /*plan*/, const StartFailure& failure) override {
    const Refusal fault = cluster_fault({.status = 1, .err = failure.what()});
    if (fault.reason().code == Code::engine_denied) throw Refusal(fault);
    throw Refusal(Code::start_failed,
                  cat("the pod did not get ready: ",
                      early_end_ ? "it " + describe(*early_end_) : failure.what()),
                  "try again, or run 'cordon doctor' to find the cause");
  }

  std::unique_ptr<Backend> for_service(const std::stop_token& stop) const override {
    return std::make_unique<ClusterBackend>(kubectl_, stop, pod_);
  }

  std::optional<Ending> cause_of_loss() override {
    std::call_once(asked_, [this] { cause_ = pod_->cause_of_end(container_); });
    return cause_;
  }

  // A service's container goes with the pod, which its owner removes next.
  Cleanup remove(const policy::Plan& /*plan*/, Channel* channel, Health health) override {
    if (channel != nullptr) {
      if (health == Health::starting && channel->has_ended() && channel->errors().empty())
        early_end_ = cause_of_loss();
      // The client exits with 0 once the container has closed its output.
      if (health == Health::answering && !channel->has_ended() &&
          channel->hang_up(os::Clock::now() + host::probe_time() / 10) == 0)
        pod_->note_end_of(container_);
      channel->kill();
    }
    return is_service_ || !pod_ ? Cleanup::confirmed : pod_->remove();
  }

  Cleanup remove_by_id(const std::string& id) override {
    return delete_job(kubectl_, container_name(id));
  }

  std::vector<Listed> list() override {
    std::vector<Listed> all;
    for (const document::Value& job : kubectl_.list("jobs", "--selector=cordon.run", stop_)) {
      const document::Value& about = job["metadata"];
      const std::string& id = about["labels"]["cordon.run"].text();
      if (about["name"].text() == container_name(id))
        all.push_back({id, container_name(id), about["annotations"]["cordon.owner"].text()});
    }
    return all;
  }

  std::string program() const override { return kubectl_.text(); }

 private:
  Kubectl kubectl_;
  std::stop_token stop_;
  std::shared_ptr<Pod> pod_;
  bool is_service_;
  Policy policy_;
  policy::HostFacts host_;
  std::string container_;
  std::once_flag asked_;
  std::optional<Ending> cause_;
  std::optional<Ending> early_end_;
};

}  // namespace

std::unique_ptr<Backend> cluster_backend(Kubectl kubectl, const std::stop_token& stop) {
  return std::make_unique<ClusterBackend>(std::move(kubectl), stop);
}

}  // namespace cordon::backend
