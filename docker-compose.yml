# `make up` writes the secrets to .env and starts this. Any SEARCH_O1_ or OTEL_ setting may go in .env too.
# COMPOSE_PROFILES there chooses the model server: gpu, cpu or outside. See docs/operations.md.
name: search-o1

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # which rotates

x-addresses: &addresses
  SEARCH_O1_DATABASE_URL: ${SEARCH_O1_DATABASE_URL:-postgresql://search_o1:${POSTGRES_PASSWORD:?run make up}@postgres:5432/search_o1}
  SEARCH_O1_REDIS_URL: ${SEARCH_O1_REDIS_URL:-redis://:${REDIS_PASSWORD:?run make up}@redis:6379/0}
  SEARCH_O1_MODEL_URL: ${SEARCH_O1_MODEL_URL:-http://model:8000/v1}
  SEARCH_O1_SEARXNG_URL: ${SEARCH_O1_SEARXNG_URL:-http://searxng:8080}

# Each service reads all of .env, so this blanks every secret, and a service names again those that it needs.
x-environment: &environment
  <<: *addresses
  SEARCH_O1_METRICS_PORT: ${SEARCH_O1_METRICS_PORT:-9100}
  SEARCH_O1_API_KEY: ""
  SEARCH_O1_MODEL_API_KEY: ""
  SEARCH_O1_READER_MODEL_API_KEY: ""
  SEARCH_O1_BING_API_KEY: ""
  SEARCH_O1_BRAVE_API_KEY: ""
  SEARCH_O1_EXA_API_KEY: ""
  SEARCH_O1_SERPER_API_KEY: ""
  SEARCH_O1_TAVILY_API_KEY: ""
  SEARCH_O1_JINA_API_KEY: ""
  POSTGRES_PASSWORD: ""
  REDIS_PASSWORD: ""
  SEARXNG_SECRET: ""
  HF_TOKEN: ""

x-model-environment: &model-environment
  <<: *environment
  SEARCH_O1_MODEL_API_KEY: ${SEARCH_O1_MODEL_API_KEY:-}
  SEARCH_O1_READER_MODEL_API_KEY: ${SEARCH_O1_READER_MODEL_API_KEY:-}

x-ours: &ours
  <<: *container
  image: search-o1:0.1.0
  pull_policy: never  # `migrate` builds it
  env_file: .env
  environment: *environment
  init: true
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 20s

x-service: &service
  <<: *ours
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 10s
  timeout: 8s
  retries: 3
  start_period: 60s

x-worker: &worker
  <<: *service
  tmpfs: [/tmp]
  healthcheck:
    <<: *checks
    test:
      - CMD
      - python
      - -c
      - &probe import sys, urllib.request as u; u.build_opener(u.ProxyHandler({})).open(sys.argv[1])
      - http://127.0.0.1:${SEARCH_O1_METRICS_PORT:-9100}/healthz

x-model: &model
  <<: *container
  networks:
    default: {aliases: [model]}
  healthcheck:
    <<: *checks
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/health"]
    start_period: 2h  # the first start downloads the model

services:
  migrate:
    <<: *ours
    build: .
    pull_policy: build
    command: [migrate]
    restart: "no"
    environment:
      <<: *environment
      SEARCH_O1_API_KEY: ${SEARCH_O1_API_KEY:?run make up}
      SEARCH_O1_REDIS_URL: ""
    depends_on:
      postgres: {condition: service_healthy}

  gateway:
    <<: *service
    command: [serve, gateway, --host, 0.0.0.0, --port, "8080"]
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1:8080}:8080"]
    volumes: [/tmp]  # on disk, because indexing takes five times an upload's size
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *probe, "http://127.0.0.1:8080/readyz"]

  reasoner:
    <<: *worker
    command: [serve, reasoner, --host, 0.0.0.0]
    environment: *model-environment

  searcher:
    <<: *worker
    command: [serve, searcher, --host, 0.0.0.0]
    environment:
      <<: *environment
      SEARCH_O1_BING_API_KEY: ${SEARCH_O1_BING_API_KEY:-}
      SEARCH_O1_BRAVE_API_KEY: ${SEARCH_O1_BRAVE_API_KEY:-}
      SEARCH_O1_EXA_API_KEY: ${SEARCH_O1_EXA_API_KEY:-}
      SEARCH_O1_SERPER_API_KEY: ${SEARCH_O1_SERPER_API_KEY:-}
      SEARCH_O1_TAVILY_API_KEY: ${SEARCH_O1_TAVILY_API_KEY:-}

  page-reader:
    <<: *worker
    command: [serve, page-reader, --host, 0.0.0.0]
    environment:
      <<: *environment
      SEARCH_O1_JINA_API_KEY: ${SEARCH_O1_JINA_API_KEY:-}

  doc-reasoner:
    <<: *worker
    command: [serve, doc-reasoner, --host, 0.0.0.0]
    environment: *model-environment

  # Only on request, with every key: docker compose run --rm doctor
  doctor:
    <<: *ours
    profiles: [doctor]
    command: [doctor]
    restart: "no"
    environment:
      <<: *addresses
      SEARCH_O1_URL: http://gateway:8080

  postgres:
    <<: *container
    image: postgres:18.6-bookworm
    command: [postgres, -c, max_connections=400]
    environment:
      POSTGRES_USER: search_o1
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256m
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1]  # over TCP, which stays closed while the cluster is being made

  redis:
    <<: *container
    image: redis:8.10.0
    # Cached pages expire and queues do not, so only the caches are evicted.
    command: >-
      redis-server --save "" --maxmemory 1gb --maxmemory-policy volatile-lru
      --requirepass ${REDIS_PASSWORD:?run make up}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    user: redis
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, ping]

  searxng:
    <<: *container
    image: searxng/searxng:2026.11.5-3e95f6cd2
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?run make up}
      GRANIAN_BLOCKING_THREADS: "32"  # searches at once
    user: "977:977"
    volumes: ["./deploy/searxng/settings.yml:/etc/searxng/settings.yml:ro,z"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]

  vllm:
    <<: *model
    profiles: [gpu]
    image: vllm/vllm-openai:v0.32.0
    command: ["${SEARCH_O1_MODEL:-Qwen/Qwen3.5-4B}", --max-model-len, auto, --enable-prompt-tokens-details]
    environment:
      VLLM_API_KEY: ${SEARCH_O1_MODEL_API_KEY:?run make up}
      HF_TOKEN:
    volumes: ["models:/root/.cache"]
    shm_size: 8g
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  llama-cpp:
    <<: *model
    profiles: [cpu]
    image: ghcr.io/ggml-org/llama.cpp:server-b11641
    command:
      - --hf-repo
      - &gguf ${SEARCH_O1_MODEL:-unsloth/Qwen3.5-4B-GGUF}
      - --alias
      - *gguf
      - --no-mmproj
      - --ctx-size
      - "32768"
      - --parallel
      - "2"
      - --host
      - 0.0.0.0
      - --port
      - "8000"
    environment:
      LLAMA_API_KEY: ${SEARCH_O1_MODEL_API_KEY:?run make up}
      HF_TOKEN:
    volumes: ["models:/root/.cache"]

volumes:
  postgres:
  models:
