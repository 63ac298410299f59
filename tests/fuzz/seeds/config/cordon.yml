image: localhost/tools
environment: {python: {requirements: [requirements.txt]}}
x-base: &base
  timeout: 5m
  env: {CI: "1"}
verification:
  quick:
    <<: *base
    commands: [make, 'make test']
    services: [db]
    matrix: {image: [a, b], env: {TZ: [UTC]}}
    artifacts:
      - build/report.xml
checks:
  - {name: tls, command: [node, tls.js], allow_spawn: false}
services:
  db: {image: a, command: "db 'x'", writable: [/data], ready: {port: 1, command: [x]}}
