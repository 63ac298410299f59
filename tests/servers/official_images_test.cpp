// Services from images that are built as the official ones are, by scripts/make-test-image.sh.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

/// With these instructions on top of the servers' files.
std::string import_image(const std::string& engine, const std::string& name, const Argv& changes) {
  std::string image = "localhost/cordon-test-" + name;
  Argv argv{engine, "import"};
  for (const std::string& change :
       Argv{R"(ENTRYPOINT ["start-server"])",
            "ENV PATH=/usr/local/bin:/usr/lib/postgresql/15/bin:/usr/sbin:/usr/bin:/bin"} +
           changes)
    argv.push_back("--change=" + change);
  const Ran imported = run_program(argv + Argv{"servers.tar", image}, {.cwd = fs::current_path()});
  if (imported.status != 0) throw std::runtime_error(imported.err);
  return image;
}

TEST_P(EachEngine, ImagesLikeTheOfficialOnesOfPostgresMysqlAndRedisRunWithoutRoot) {
  const std::string postgres =
      import_image(engine_name(), "postgres",
                   {R"(CMD ["postgres"])", "ENV PGDATA=/var/lib/postgresql/data",
                    "VOLUME /var/lib/postgresql/data", "EXPOSE 5432"});
  const std::string mysql =
      import_image(engine_name(), "mysql",
                   {R"(CMD ["mariadbd"])", "VOLUME /var/lib/mysql", "EXPOSE 3306", "EXPOSE 33060"});
  const std::string redis =
      import_image(engine_name(), "redis",
                   {R"(CMD ["redis-server"])", "VOLUME /data", "WORKDIR /data", "EXPOSE 6379"});
  write(".cordon.yml", cat("image: ", postgres, R"(
services:
  db:
    image: )",
                           postgres, R"(
    command: postgres -c fsync=off
    env: &settings {POSTGRES_PASSWORD: test, POSTGRES_DB: app}
    writable: [/var/run/postgresql]
    ready: {command: pg_isready}
  closed: {image: )",
                           postgres, R"(, env: *settings}
  mysql: {image: )",
                           mysql, R"(, env: {MYSQL_DATABASE: app}, writable: [/var/run/mysqld]}
  redis: {image: )",
                           redis, R"(}
verification:
  default:
    services: [db, mysql, redis]
    env: {PGPASSWORD: test}
    commands:
      - psql -h db -U postgres -Atc 'show fsync' app | grep -x off
      - mariadb -h mysql -u root -e 'create table t (n int)' app
      - redis-cli -h redis save | grep -x OK
  closed: {services: [closed], commands: [true]}
)"));
  const auto verdict = verdict_of({});
  EXPECT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  for (const auto& service : verdict["services"].items())
    EXPECT_FALSE(service["sandbox"]["user"].text().starts_with("0:"));

  const auto closed = verdict_of({"closed"});
  EXPECT_EQ(closed["basis"].text(), "service-failed");
  EXPECT_TRUE(has(closed["detail"].text(), "must be listed in its 'writable'"));
  EXPECT_TRUE(has(closed["detail"].text(), "/var/run/postgresql"));
}

}  // namespace
}  // namespace cordon::test
