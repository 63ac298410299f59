image: localhost/tools
environment: {python: {requirements: [requirements.txt]}}
x-base: &base
  timeout: 5m
  env: {CI: "1"}
verification:
  quick:
    <<: *base
    commands: [make, 'make test']
    artifacts:
      - build/report.xml
checks:
  - {name: tls, command: [node, tls.js], allow_spawn: false}
