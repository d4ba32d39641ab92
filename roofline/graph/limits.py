"""Resource limits for model files. Each limit is well above what real exports need."""

MAX_NODES = 200_000  # after inlining functions and unrolling loops
MAX_NESTING = 24  # depth of subgraphs and function calls
MAX_UNROLLED_ITERATIONS = 1000  # a longer loop whose shapes change is reported as uncounted
MAX_RANK = 64
MAX_STRUCTURE_BYTES = 256 * 2**20  # file size, excluding weights
MAX_FIELDS = 10 * MAX_NODES  # protobuf fields that the reader visits
MAX_CONSTANT_ELEMENTS = 2**20  # size of one constant that a shape depends on
MAX_EVALUATED_ELEMENTS = 2**24  # total size of all such constants
MAX_PROBE_ELEMENTS = 2**26  # total size of the zero-filled inputs that one node is run on
