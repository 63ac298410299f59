// Maven resolves much only as its plugins run: Surefire's provider, annotation processors, a
// formatter. So the fetch is a rehearsal of the profile's own goals, on the POMs without the
// sources.
#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::maven {

inline constexpr const char* wrapper_settings = ".mvn/wrapper/maven-wrapper.properties";

// Maven keeps what it knows of versions under the repository's id, and offline that is "central".
inline constexpr const char* use_mirror = R"sh([ -z "$CORDON_MIRROR_MAVEN" ] || {
mkdir -p ~/.m2 && echo "<settings><mirrors><mirror><id>central</id><mirrorOf>*</mirrorOf>
<url><![CDATA[$CORDON_MIRROR_MAVEN]]></url></mirror></mirrors></settings>" > ~/.m2/settings.xml; })sh";

/// For a build whose POMs have these paths.
Recipe rehearsal_of(const Files& files, const Words& poms, const project::Config& config);

}  // namespace cordon::ecosystems::maven
