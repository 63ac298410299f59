// What must not be shown, by its name.
#include "workspace/secrets.hpp"
#include "support/fixture.hpp"
#include "workspace/secret_names.hpp"

namespace cordon::test {
namespace {

TEST(SecretNames, AreThoseOfSecretsAndNotOfTheirSamplesOrOfCode) {
  for (const char* path : {".env",
                           "a/.ENV",
                           ".env.local",
                           ".env-prod",
                           ".envrc",
                           "prod.env",
                           "id_rsa",
                           "a/id_ed25519_work",
                           "tls.key",
                           "a.p12",
                           ".npmrc",
                           ".pypirc",
                           ".docker/config.json",
                           "a/.aws/credentials",
                           ".cargo/credentials.toml",
                           "a.tfstate",
                           "a.tfstate.backup",
                           "a.auto.tfvars",
                           ".env~",
                           "#.env#",
                           ".env copy",
                           ".env (1)",
                           "prod.env.bak",
                           "a.pem.old",
                           "deploy_key",
                           "github_rsa",
                           ".kube/prod.yaml",
                           ".bundle/config",
                           "my-service-account.json"})
    EXPECT_TRUE(workspace::has_secret_name(path)) << path;
  for (const char* path :
       {".env.example", "env", "env.py", ".env.ts", ".environment", "id_rsa.pub", "key.go",
        "config.json", "id_ed25519.rs", "example.tfvars", "libenv.so.1", "a.c~",
        "node_modules/a/.npmrc", ".venv/lib/site-packages/a/cacert.pem", "vendor/a/b/test.key",
        ".git/refs/heads/a.key"})
    EXPECT_FALSE(workspace::has_secret_name(path)) << path;
}

TEST(SecretNames, ACertificateOrAPlainSettingIsNone) {
  using workspace::is_plainly_harmless;
  EXPECT_TRUE(is_plainly_harmless("a.pem", "-----BEGIN CERTIFICATE-----"));
  EXPECT_FALSE(
      is_plainly_harmless("a.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----"));
  EXPECT_TRUE(
      is_plainly_harmless(".npmrc", "engine-strict=true\r\n@a:registry=https://a.test/\r\n"));
  EXPECT_TRUE(is_plainly_harmless(".bundle/config", "---\nBUNDLE_PATH: \"vendor/bundle\"\n"));
  EXPECT_FALSE(is_plainly_harmless(".bundle/config", "BUNDLE_A__TEST: \"x\"\n"));
  EXPECT_TRUE(is_plainly_harmless(".npmrc", "//a.test/:_authToken=${T}\r\nalways-auth = true"));
  EXPECT_TRUE(is_plainly_harmless(".yarnrc.yml", "npmScopes:\n  a:\n    npmAuthToken: '${T}'\n"));
  EXPECT_TRUE(is_plainly_harmless(".yarnrc.yml", "    npmRegistryServer: https://a.test/npm\n"));
  EXPECT_FALSE(is_plainly_harmless(".yarnrc.yml", "npmAuthToken: ${T:-dummy}\n"));
  EXPECT_TRUE(is_plainly_harmless("bin/make_key", "#!/bin/sh"));
  EXPECT_TRUE(is_plainly_harmless("locales/en/auth.json", "{}"));
  for (const char* text : {"//a.test/:_authToken=x", "registry=https://me:x@a.test", "dummy",
                           "proxy=me:x@a.test:80", "registry=https://a.test/0123456789abcdef0123/"})
    EXPECT_FALSE(is_plainly_harmless(".npmrc", text)) << text;
}

using WorkspaceSecrets = Fixture;

TEST_F(WorkspaceSecrets, AreTheUntrackedOnesThatTheOperatorDoesNotShow) {
  write("tracked/.env", "A=dummy");
  commit();
  for (const char* path : {".env", "shown/.env", "notes"}) write(path, "A=dummy");
  const workspace::Secrets secrets({.workspace = workspace, .show = {"shown/.env"}});
  EXPECT_TRUE(secrets.has(".env"));
  for (const char* path : {"tracked/.env", "shown/.env", "notes"})
    EXPECT_FALSE(secrets.has(path)) << path;
}

}  // namespace
}  // namespace cordon::test
