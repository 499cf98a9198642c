# The secret key comes from SEARXNG_SECRET.
use_default_settings: true
search:
  formats: [json]
server:
  limiter: false  # it would allow four JSON searches an hour
