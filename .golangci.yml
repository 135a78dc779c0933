version: "2"
run:
  build-tags:
    - interop
linters:
  default: standard
  enable:
    - errorlint
    - godoclint
    - modernize
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
