# Loaded through BASH_ENV. No variable can give Gradle an init script, and PATH does not decide what ./gradlew is.
function ./gradlew { /bin/sh "${BASH_SOURCE[0]%/*}/bin/gradle" ./gradlew "$@"; }
function ../gradlew { /bin/sh "${BASH_SOURCE[0]%/*}/bin/gradle" ../gradlew "$@"; }
function ../../gradlew { /bin/sh "${BASH_SOURCE[0]%/*}/bin/gradle" ../../gradlew "$@"; }
