#include "projects/project.hpp"

namespace cordon::test {

INSTANTIATE_TEST_SUITE_P(On, Project, testing::Values(engine_under_test()), name_of_engine);
INSTANTIATE_TEST_SUITE_P(On, Lengthy, testing::Values(engine_under_test()), name_of_engine);
INSTANTIATE_TEST_SUITE_P(On, AnyEngineProject, testing::Values(engine_under_test()),
                         name_of_engine);

}  // namespace cordon::test
