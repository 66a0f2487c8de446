# Run ./make-secrets.sh first. Only the tools' port is open to the network.
name: fabinspect

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # it rotates its files, which the default does not

services:
  agent:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    depends_on: [mosquitto]
    init: true
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    shm_size: 1gb # a layout's worker processes share arrays there
    stop_grace_period: 1m
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./agent.toml:/etc/fabinspect/agent.toml:ro
      - state:/var/lib/fabinspect
      - cache:/var/cache/fabinspect
    secrets:
      - { source: ca, target: /etc/fabinspect/secrets/ca.crt }
      - { source: agent-password, target: /etc/fabinspect/secrets/agents/agent }
      - { source: http-token, target: /etc/fabinspect/secrets/http-token }

  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0
    command: [mosquitto, -c, /etc/mosquitto/mosquitto.conf]
    ports: ["8883:8883"] # add 8884 for agents on other machines
    volumes:
      - ./mosquitto/mosquitto.conf:/etc/mosquitto/mosquitto.conf:ro
      - ./mosquitto/tools.acl:/etc/mosquitto/tools.acl:ro
      - ./mosquitto/agents.acl:/etc/mosquitto/agents.acl:ro
      - queue:/var/lib/mosquitto
      - queue:/mosquitto/data # the image gives this path, and so the volume, to the broker's user
    secrets:
      - { source: broker-certificate, target: /etc/mosquitto/secrets/broker.crt }
      - { source: broker-key, target: /etc/mosquitto/secrets/broker.key }
      - { source: tool-logins, target: /etc/mosquitto/secrets/tools.passwd }
      - { source: agent-logins, target: /etc/mosquitto/secrets/agents.passwd }

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    cap_drop: [ALL]
    volumes: # no port is published, since it has no login and knows the yields
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus
    secrets:
      - { source: http-token, target: /etc/secrets/http-token }

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    cap_drop: [ALL]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/fabinspect.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/fabinspect.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/fabinspect.json:ro
      - grafana:/var/lib/grafana
    secrets: [grafana-password]

volumes:
  state:
  cache:
  queue:
  metrics:
  grafana:

secrets:
  ca: { file: secrets/ca.crt }
  broker-certificate: { file: secrets/broker.crt }
  broker-key: { file: secrets/broker.key }
  tool-logins: { file: secrets/tools.passwd }
  agent-logins: { file: secrets/agents.passwd }
  agent-password: { file: secrets/agents/agent }
  http-token: { file: secrets/http-token }
  grafana-password: { file: secrets/grafana-password }
