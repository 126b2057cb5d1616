# A lab on one host, which workers on others can join. docs/deployment.md explains it.
name: kembench

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile
  args:
    BASE_IMAGE: ${KEMBENCH_BASE_IMAGE:-debian:bookworm-slim}

x-service: &service
  init: true
  restart: unless-stopped
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "2" }

x-server: &server
  <<: *service
  image: kembench-server

x-check: &check
  interval: 10s
  timeout: 10s
  start_period: 60s

x-worker-settings: &worker-settings
  KEMBENCH_URL: http://api:8000
  KEMBENCH_TESTBED: ${KEMBENCH_TESTBED:-lab}
  KEMBENCH_CPU:
  KEMBENCH_CACHE_MIB:

x-worker: &worker
  <<: *service
  hostname: ${KEMBENCH_TESTBED:-lab}
  environment: *worker-settings
  # bubblewrap makes namespaces and mounts /proc, which Docker's defaults forbid. Ubuntu from 24.04
  # also needs kernel.apparmor_restrict_unprivileged_userns=0 on the host: see docs/deployment.md.
  security_opt:
    - no-new-privileges:true
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined
  networks: [work]
  depends_on:
    api: { condition: service_healthy }
  healthcheck:
    <<: *check
    test: [CMD, /opt/kembench/service.sh, check-worker]

services:
  postgres:
    <<: *server
    build: { <<: *build, target: server }
    command: postgres
    stop_signal: SIGINT
    shm_size: 256m
    networks: [database]
    volumes: [database:/data, database-secret:/secrets/database]
    healthcheck:
      <<: *check
      test: [CMD, /opt/kembench/service.sh, check-postgres]

  redis:
    <<: *server
    command: redis
    networks: [work]
    volumes: [redis-secret:/secrets/redis]
    healthcheck:
      <<: *check
      test: [CMD, /opt/kembench/service.sh, check-redis]

  migrate:
    <<: *server
    command: prepare
    restart: "no"
    networks: [database]
    volumes:
      - database-secret:/secrets/database:ro
      - admin-secret:/secrets/admin
      - worker-secret:/secrets/worker
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *server
    command: serve --host 0.0.0.0
    ports: ["${KEMBENCH_LISTEN:-127.0.0.1:8000}:8000"]
    environment:
      KEMBENCH_PUBLIC_RESULTS:
      KEMBENCH_MAX_QUEUED:
    networks: [database, work]
    volumes:
      - database-secret:/secrets/database:ro
      - &redis-secret redis-secret:/secrets/redis:ro
      - admin-secret:/secrets/admin:ro
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *check
      test: [CMD, /opt/kembench/service.sh, check-api]

  # The workers share a lock, so that none builds while another one times.
  x86:
    <<: *worker
    image: kembench-x86
    build: { <<: *build, target: x86 }
    command: worker --target x86
    volumes:
      - x86-cache:/data
      - locks:/locks
      - &worker-secret worker-secret:/secrets/worker:ro
      - *redis-secret

  m4: &m4
    <<: *worker
    image: kembench-m4
    build: { <<: *build, target: m4 }
    command: worker --target m4-emu
    volumes: [m4-cache:/data, locks:/locks, *worker-secret, *redis-secret]

  fpga: &fpga
    <<: *worker
    image: kembench-fpga
    build: { <<: *build, target: fpga }
    command: worker --target fpga-sim --target fpga-xc7 --target fpga-ecp5
    volumes: [fpga-cache:/data, locks:/locks, *worker-secret, *redis-secret]

  # A probe gets a new device node whenever it is plugged in, so the whole bus is passed through.
  m4-board:
    <<: *m4
    image: kembench-m4-board # two builds of one tag would race
    profiles: [m4-board]
    command: worker --target m4-board
    environment:
      <<: *worker-settings
      KEMBENCH_BOARD:
      KEMBENCH_PROBE_SERIAL:
    group_add: &usb-groups [plugdev, dialout]
    device_cgroup_rules: &usb-devices ["c 189:* rw"]
    volumes:
      - m4-cache:/data
      - locks:/locks
      - *worker-secret
      - *redis-secret
      - /dev/bus/usb:/dev/bus/usb

  fpga-board:
    <<: *fpga
    image: kembench-fpga-board
    profiles: [fpga-board]
    command: worker --target fpga-board
    environment:
      <<: *worker-settings
      KEMBENCH_FPGA_PORT: /dev/ttyUSB0
    group_add: *usb-groups
    device_cgroup_rules: *usb-devices
    devices: ["${KEMBENCH_FPGA_PORT:-/dev/ttyUSB0}:/dev/ttyUSB0"]
    volumes:
      - fpga-cache:/data
      - locks:/locks
      - *worker-secret
      - *redis-secret
      - /dev/bus/usb:/dev/bus/usb

networks:
  database: { internal: true }
  work:

volumes:
  database:
  database-secret:
  redis-secret:
  admin-secret:
  worker-secret:
  locks:
  x86-cache:
  m4-cache:
  fpga-cache:
