// A script's statements.
#include "ecosystems/shell.hpp"

#include "ecosystems/node/node.hpp"
#include "ecosystems/python/python.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Statements, AreWhatAScriptDoesAtItsTop) {
  const std::string script =
      "# why\n"
      "a 'x;y' && b \\\n  c > out; d\n"
      "[ -d e ] && f\n"
      "g && h ||\n  i\n"
      "if j; then\n  k && l\nfi\n"
      "case $m in\n  n) o ;;\nesac\n"
      "(cd p && q) && r | s\n"
      "cat > t <<'END'\nu; v\nEND\n"
      "w &\n"
      "list=(\n  x\n)\n";
  EXPECT_EQ(
      mapped(ecosystems::read_statements(script),
             [](const auto& one) {
               return cat(one.line, "sbgc"[static_cast<int>(one.form)], ' ', one.text);
             }),
      (Argv{"1s a 'x;y'", "1s b \\\n  c > out", "2s d", "3c [ -d e ] && f", "4c g && h ||\n  i",
            "6c if j; then\n  k && l\nfi", "9c case $m in\n  n) o ;;\nesac", "12b (cd p && q)",
            "12c r | s", "13c cat > t <<'END'\nu; v\nEND", "16g w &", "17c list=(\n  x\n)"}));
}

TEST(PackageNames, CanNameNoAddressFileOrOption) {
  for (const char* name : {"pytest", "Django~=5.2", "a[b,c]>=1, <2", ".", "./libs/a[test]"})
    EXPECT_TRUE(ecosystems::python::is_package(name)) << name;
  for (const char* name : {"", "-e", "--index-url=x", "a @ https://b", "git+https://a", "a -i b",
                           "../a", "./../a", "/a", "a.whl", "a\n-r b", "a;b", "$a", "a[b] --pre"})
    EXPECT_FALSE(ecosystems::python::is_package(name)) << name;
  for (const char* name : {"mocha", "@a/b", "a@^1.2", "@a/b@latest"})
    EXPECT_TRUE(ecosystems::node::is_package(name)) << name;
  for (const char* name : {"", "@", "-g", "owner/repo", "a@github:b/c", "a@file:b", "./a", "a.tgz",
                           "a@npm:b", "a b", "@a/b/c", "a@../b"})
    EXPECT_FALSE(ecosystems::node::is_package(name)) << name;
}

}  // namespace
}  // namespace cordon::test
