#include "workspace/secret_names.hpp"

#include <algorithm>
#include <set>

#include "text/strings.hpp"

namespace cordon::workspace {
namespace {

/// As ".env.example", which shows what to fill in.
bool is_a_sample(std::string_view name) {
  return contains_any(name, {"example", "sample", "template", ".dist", ".tpl", ".schema"});
}

bool is_source_code(std::string_view extension) {
  return is_one_of(extension, {"js", "cjs", "mjs", "ts", "py", "rb", "go", "md", "pub"});
}

bool is_secret_by_itself(std::string_view name) {
  static const std::set<std::string_view> names{".envrc",
                                                ".flaskenv",
                                                ".dev.vars",
                                                ".secrets",
                                                ".netrc",
                                                "_netrc",
                                                ".git-credentials",
                                                ".npmrc",
                                                ".yarnrc",
                                                ".yarnrc.yml",
                                                ".pypirc",
                                                ".dockercfg",
                                                ".dockerconfigjson",
                                                "auth.json",
                                                "credentials.json",
                                                "credentials.toml",
                                                "application_default_credentials.json",
                                                "kubeconfig",
                                                ".boto",
                                                ".s3cfg",
                                                ".vault-token",
                                                ".vault_pass",
                                                ".terraformrc",
                                                "terraform.rc",
                                                "credentials.tfrc.json",
                                                ".pgpass",
                                                ".my.cnf",
                                                ".htpasswd",
                                                "secring.gpg"};
  static const std::set<std::string_view> extensions{
      "env", "pem",      "key",  "p8",         "p12",     "pfx",    "ppk",
      "jks", "keystore", "kdbx", "kubeconfig", "tfstate", "tfvars", "tfplan"};
  const auto dot = name.rfind('.');
  const auto extension = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  if (names.contains(name)) return true;
  if (extensions.contains(extension)) return !is_a_sample(name) || extension != "env";
  if (name.starts_with(".env") || name.starts_with(".dev.vars."))
    return contains(".-_r", name.substr(4, 1)) && !is_a_sample(name) && !is_source_code(extension);
  if (name.starts_with("id_"))
    return contains_any(name, {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}) &&
           !is_source_code(extension);
  if (extension == "json")
    return contains_any(name, {"service-account", "service_account", "serviceaccount",
                               "client_secret", "gha-creds-", ".tfvars."});
  return contains(name, ".tfstate.");
}

/// In the folders that tools keep in a home.
bool is_secret_by_its_folder(std::string_view path) {
  const std::string whole = cat('/', path);
  if (contains_any(whole, {"/.ssh/", "/.aws/", "/.azure/", "/.gnupg/", "/.config/gcloud/"}))
    return !whole.ends_with(".pub") && !whole.ends_with("/known_hosts");
  for (const char* end :
       {"/.docker/config.json", "/.kube/config", "/.cargo/credentials", "/.gem/credentials",
        "/.m2/settings.xml", "/.gradle/gradle.properties", "/.config/gh/hosts.yml"}) {
    if (whole.ends_with(end)) return true;
  }
  return false;
}

}  // namespace

bool holds_no_secrets(std::string_view folder) {
  const auto names = split(folder, '/');
  return std::any_of(names.begin(), names.end(), [&](const std::string_view& name) {
    // Composer, Bundler and Go keep each package at least two folders down.
    return is_one_of(name, {".git", "node_modules", "site-packages", "dist-packages", ".yarn"}) ||
           (name == "vendor" && &names.back() - &name >= 2);
  });
}

bool has_secret_name(std::string_view path) {
  const std::string_view name = base_name(path);
  const auto folder = path.substr(0, path.size() - name.size());
  const bool has_dot_folder = folder.starts_with('.') || contains(folder, "/.");
  return (is_secret_by_itself(lowercase(name)) ||
          (has_dot_folder && is_secret_by_its_folder(path))) &&
         !holds_no_secrets(folder);
}

bool is_plainly_harmless(std::string_view path, std::string_view content) {
  if (path.ends_with(".pem"))
    return contains_any(content, {"BEGIN CERTIFICATE", "BEGIN PUBLIC KEY"}) &&
           !contains(content, "PRIVATE");
  if (!is_one_of(base_name(path), {".npmrc", ".yarnrc", ".yarnrc.yml"})) return false;
  const std::string text = lowercase(content);
  const auto lines = split(text, '\n');
  return std::all_of(lines.begin(), lines.end(), [](std::string_view line) {
    const auto address = line.substr(std::min(line.find("//"), line.size()));
    return trim(line).empty() ||
           (line.find_first_of("=: ") != std::string_view::npos && !contains(address, "@") &&
            !contains_any(line, {"auth", "token", "pass", "secret", "key", "otp"}));
  });
}

}  // namespace cordon::workspace
