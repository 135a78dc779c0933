version: "2"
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
