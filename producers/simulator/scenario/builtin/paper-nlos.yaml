# The paper's site without line of sight.
base: paper-los

radio:
  line_of_sight: never
