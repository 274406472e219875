version: v2
modules:
  - path: proto # the public contract
  - path: internal/proto # stored records and service-to-service calls
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_MESSAGE
    - COMMENT_ENUM
breaking:
  use:
    - FILE
