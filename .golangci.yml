version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, exhaustive, gocritic, intrange, misspell, nilerr, nolintlint, unconvert, unparam, usetesting, wastedassign]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [factorize] # a method of gonum's
    errcheck:
      # Closing what was only read cannot lose anything.
      exclude-functions: ["(*os.File).Close", "(eshop/internal/storage.Reader).Close"]
formatters:
  enable: [gofmt]
