"""The one-machine stack: Postgres, Redis, a model server and the five services, without Docker or root."""
