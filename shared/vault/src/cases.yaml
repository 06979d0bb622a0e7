# Each case lays its annotations and spec over the Pod in tests.rs. The answers are those of vault-k8s 1.7.6.
# The first case lists the whole injected spec, and the others how theirs differs from it.
- name: the defaults
  changes:
    app.image: "app:1"
    app.volumeMounts: "token vault-secrets"
    app.volumeMounts.token: {"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}
    app.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}
    containers: "app vault-agent"
    initContainers: "vault-agent-init"
    vault-agent-init.args: ["echo ${VAULT_CONFIG?} | base64 -d > /home/vault/config.json && vault agent -config=/home/vault/config.json"]
    vault-agent-init.command: ["/bin/sh", "-ec"]
    vault-agent-init.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_CONFIG"
    vault-agent-init.env.HOST_IP: {"valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}
    vault-agent-init.env.NAMESPACE: {"valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
    vault-agent-init.env.POD_IP: {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent-init.env.VAULT_CONFIG.exit_after_auth: true
    vault-agent-init.env.VAULT_CONFIG.pid_file: "/home/vault/.pid"
    vault-agent-init.env.VAULT_CONFIG.template_config: {"exit_on_retry_failure": true}
    vault-agent-init.env.VAULT_CONFIG.vault: {"address": "http://vault.vault.svc:8200"}
    vault-agent-init.env.VAULT_LOG_FORMAT: {"value": "standard"}
    vault-agent-init.env.VAULT_LOG_LEVEL: {"value": "info"}
    vault-agent-init.image: "hashicorp/vault:2.0.4"
    vault-agent-init.resources: {"limits": {"cpu": "500m", "memory": "128Mi"}, "requests": {"cpu": "250m", "memory": "64Mi"}}
    vault-agent-init.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 100, "runAsGroup": 1000, "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}
    vault-agent-init.volumeMounts: "home-init token vault-secrets"
    vault-agent-init.volumeMounts.home-init: {"mountPath": "/home/vault"}
    vault-agent-init.volumeMounts.token: {"readOnly": true, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    vault-agent-init.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}
    vault-agent.args: ["echo ${VAULT_CONFIG?} | base64 -d > /home/vault/config.json && vault agent -config=/home/vault/config.json"]
    vault-agent.command: ["/bin/sh", "-ec"]
    vault-agent.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_CONFIG"
    vault-agent.env.HOST_IP: {"valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}
    vault-agent.env.NAMESPACE: {"valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
    vault-agent.env.POD_IP: {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent.env.VAULT_CONFIG.exit_after_auth: false
    vault-agent.env.VAULT_CONFIG.pid_file: "/home/vault/.pid"
    vault-agent.env.VAULT_CONFIG.template_config: {"exit_on_retry_failure": true}
    vault-agent.env.VAULT_CONFIG.vault: {"address": "http://vault.vault.svc:8200"}
    vault-agent.env.VAULT_LOG_FORMAT: {"value": "standard"}
    vault-agent.env.VAULT_LOG_LEVEL: {"value": "info"}
    vault-agent.image: "hashicorp/vault:2.0.4"
    vault-agent.lifecycle: {}
    vault-agent.resources: {"limits": {"cpu": "500m", "memory": "128Mi"}, "requests": {"cpu": "250m", "memory": "64Mi"}}
    vault-agent.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 100, "runAsGroup": 1000, "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}
    vault-agent.volumeMounts: "token home-sidecar vault-secrets"
    vault-agent.volumeMounts.home-sidecar: {"mountPath": "/home/vault"}
    vault-agent.volumeMounts.token: {"readOnly": true, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    vault-agent.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}
    volumes: "token home-init home-sidecar vault-secrets"
    volumes.home-init: {"emptyDir": {"medium": "Memory"}}
    volumes.home-sidecar: {"emptyDir": {"medium": "Memory"}}
    volumes.token: {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
    volumes.vault-secrets: {"emptyDir": {"medium": "Memory"}}

- name: one secret
  annotations:
    agent-inject-secret-DB.env: "kv/data/db"
  changes:
    vault-agent-init.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/db.env", "contents": "{{ with secret \"kv/data/db\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]
    vault-agent.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/db.env", "contents": "{{ with secret \"kv/data/db\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]

- name: a template and its options
  annotations:
    agent-inject-secret-db: "kv/db"
    agent-inject-template-db: "[[ with secret \"kv/db\" ]]a=<[[ .Data.a ]]>&[[ end ]]"
    agent-template-left-delim-db: "[["
    agent-template-right-delim-db: "]]"
    agent-inject-command-db: "kill -HUP 1"
    agent-inject-perms-db: "0400"
    agent-inject-file-db: "./conf/../db.ini"
    error-on-missing-key-db: "true"
  changes:
    vault-agent-init.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/db.ini", "contents": "[[ with secret \"kv/db\" ]]a=<[[ .Data.a ]]>&[[ end ]]", "left_delimiter": "[[", "right_delimiter": "]]", "command": "kill -HUP 1", "perms": "0400", "error_on_missing_key": true}]
    vault-agent.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/db.ini", "contents": "[[ with secret \"kv/db\" ]]a=<[[ .Data.a ]]>&[[ end ]]", "left_delimiter": "[[", "right_delimiter": "]]", "command": "kill -HUP 1", "perms": "0400", "error_on_missing_key": true}]

- name: a template alone, and one from a file
  annotations:
    agent-inject-template-a: "x"
    agent-inject-template-file-b: "/vault/custom/b.tpl"
    agent-extra-secret: "templates"
    agent-inject-secret-blank: " "
  changes:
    vault-agent-init.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/a", "contents": "x", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/vault/secrets/b", "left_delimiter": "{{", "right_delimiter": "}}", "source": "/vault/custom/b.tpl"}]
    vault-agent-init.volumeMounts: "home-init token vault-secrets extra-secrets"
    vault-agent-init.volumeMounts.extra-secrets: {"readOnly": true, "mountPath": "/vault/custom"}
    vault-agent.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/a", "contents": "x", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/vault/secrets/b", "left_delimiter": "{{", "right_delimiter": "}}", "source": "/vault/custom/b.tpl"}]
    vault-agent.volumeMounts: "token home-sidecar vault-secrets extra-secrets"
    vault-agent.volumeMounts.extra-secrets: {"readOnly": true, "mountPath": "/vault/custom"}
    volumes: "token home-init home-sidecar vault-secrets extra-secrets"
    volumes.extra-secrets: {"secret": {"secretName": "templates"}}

- name: JSON by default, with case kept
  annotations:
    agent-inject-secret-API: "kv/api"
    agent-inject-secret-Other: "kv/other"
    agent-inject-default-template: "JSON"
    preserve-secret-case: "true"
    preserve-secret-case-Other: "false"
  changes:
    vault-agent-init.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/API", "contents": "{{ with secret \"kv/api\" }}{{ .Data | toJSON }}\n{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/vault/secrets/other", "contents": "{{ with secret \"kv/other\" }}{{ .Data | toJSON }}\n{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]
    vault-agent.env.VAULT_CONFIG.template: [{"destination": "/vault/secrets/API", "contents": "{{ with secret \"kv/api\" }}{{ .Data | toJSON }}\n{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/vault/secrets/other", "contents": "{{ with secret \"kv/other\" }}{{ .Data | toJSON }}\n{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]

- name: other folders, and the token
  annotations:
    secret-volume-path: "/etc/app"
    agent-inject-secret-a: "kv/a"
    agent-inject-secret-b: "kv/b"
    secret-volume-path-b: "/etc/b"
    agent-inject-token: "true"
  changes:
    app.volumeMounts: "token vault-secrets vault-secrets-custom-0"
    app.volumeMounts.vault-secrets: {"mountPath": "/etc/app"}
    app.volumeMounts.vault-secrets-custom-0: {"mountPath": "/etc/b"}
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}, {"type": "file", "config": {"path": "/etc/app/token"}}]}
    vault-agent-init.env.VAULT_CONFIG.template: [{"destination": "/etc/app/a", "contents": "{{ with secret \"kv/a\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/etc/b/b", "contents": "{{ with secret \"kv/b\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]
    vault-agent-init.volumeMounts: "home-init token vault-secrets vault-secrets-custom-0"
    vault-agent-init.volumeMounts.vault-secrets: {"mountPath": "/etc/app"}
    vault-agent-init.volumeMounts.vault-secrets-custom-0: {"mountPath": "/etc/b"}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}, {"type": "file", "config": {"path": "/etc/app/token"}}]}
    vault-agent.env.VAULT_CONFIG.template: [{"destination": "/etc/app/a", "contents": "{{ with secret \"kv/a\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}, {"destination": "/etc/b/b", "contents": "{{ with secret \"kv/b\" }}{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}{{ end }}", "left_delimiter": "{{", "right_delimiter": "}}"}]
    vault-agent.volumeMounts: "token home-sidecar vault-secrets vault-secrets-custom-0"
    vault-agent.volumeMounts.vault-secrets: {"mountPath": "/etc/app"}
    vault-agent.volumeMounts.vault-secrets-custom-0: {"mountPath": "/etc/b"}
    volumes: "token home-init home-sidecar vault-secrets vault-secrets-custom-0"
    volumes.vault-secrets-custom-0: {"emptyDir": {"medium": "Memory"}}

- name: init only
  annotations:
    agent-pre-populate-only: "true"
  changes:
    containers: "app"
    volumes: "token home-init vault-secrets"
    volumes.home-sidecar: null

- name: sidecar only
  annotations:
    agent-pre-populate: "false"
    agent-share-process-namespace: "true"
  spec: {"initContainers": [{"name": "migrate", "image": "app:1"}]}
  changes:
    initContainers: "migrate"
    migrate.image: "app:1"
    volumes: "token home-sidecar vault-secrets"
    volumes.home-init: null

- name: after other init containers
  spec: {"initContainers": [{"name": "migrate", "image": "app:1"}]}
  changes:
    initContainers: "migrate vault-agent-init"
    migrate.image: "app:1"
    migrate.volumeMounts: "vault-secrets"
    migrate.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}

- name: before other init containers
  annotations:
    agent-init-first: "T"
  spec: {"initContainers": [{"name": "migrate", "image": "app:1"}]}
  changes:
    initContainers: "vault-agent-init migrate"
    migrate.image: "app:1"
    migrate.volumeMounts: "vault-secrets"
    migrate.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}

- name: chosen containers
  annotations:
    agent-inject-containers: "proxy"
  spec: {"containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}]}, {"name": "proxy", "image": "proxy:1"}]}
  changes:
    app.volumeMounts: "token"
    app.volumeMounts.vault-secrets: null
    containers: "app proxy vault-agent"
    proxy.image: "proxy:1"
    proxy.volumeMounts: "vault-secrets"
    proxy.volumeMounts.vault-secrets: {"mountPath": "/vault/secrets"}

- name: resources
  annotations:
    agent-limits-cpu: ""
    agent-limits-mem: "0.5Gi"
    agent-requests-cpu: "0.1"
    agent-requests-ephemeral: "10Mi"
    agent-limits-ephemeral: "1G"
  changes:
    vault-agent-init.resources: {"limits": {"ephemeral-storage": "1G", "memory": "512Mi"}, "requests": {"cpu": "100m", "ephemeral-storage": "10Mi", "memory": "64Mi"}}
    vault-agent.resources: {"limits": {"ephemeral-storage": "1G", "memory": "512Mi"}, "requests": {"cpu": "100m", "ephemeral-storage": "10Mi", "memory": "64Mi"}}

- name: no resources
  annotations:
    agent-limits-cpu: ""
    agent-limits-mem: ""
    agent-requests-cpu: ""
    agent-requests-mem: ""
  changes:
    vault-agent-init.resources: {}
    vault-agent.resources: {}

- name: as root
  annotations:
    agent-run-as-user: "0"
    agent-run-as-group: "5"
  changes:
    vault-agent-init.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 0, "runAsGroup": 5, "runAsNonRoot": false, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}
    vault-agent.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 0, "runAsGroup": 5, "runAsNonRoot": false, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}

- name: as the first container's user
  annotations:
    agent-run-as-same-user: "1"
  spec: {"containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}], "securityContext": {"runAsUser": 4242}}]}
  changes:
    app.securityContext: {"runAsUser": 4242}
    vault-agent-init.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 4242, "runAsGroup": 1000, "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}
    vault-agent.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 4242, "runAsGroup": 1000, "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}

- name: no security context
  annotations:
    agent-set-security-context: "false"
    agent-run-as-user: "7"
  changes:
    vault-agent-init.securityContext: null
    vault-agent.securityContext: null

- name: JSON patches
  annotations:
    agent-json-patch: "[{\"op\":\"add\",\"path\":\"/securityContext/seccompProfile\",\"value\":{\"type\":\"RuntimeDefault\"}},{\"op\":\"remove\",\"path\":\"/resources/limits/cpu\"}]"
    agent-init-json-patch: "[{\"op\":\"replace\",\"path\":\"/imagePullPolicy\",\"value\":\"Always\"}]"
  changes:
    vault-agent-init.imagePullPolicy: "Always"
    vault-agent.resources: {"limits": {"memory": "128Mi"}, "requests": {"cpu": "250m", "memory": "64Mi"}}
    vault-agent.securityContext: {"capabilities": {"drop": ["ALL"]}, "runAsUser": 100, "runAsGroup": 1000, "runAsNonRoot": true, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false, "seccompProfile": {"type": "RuntimeDefault"}}

- name: a ConfigMap of its own
  annotations:
    role: null
    agent-configmap: "agent"
    ca-cert: "/vault/tls/ca.crt"
    tls-server-name: "vault"
  changes:
    vault-agent-init.args: ["touch /home/vault/.vault-token && vault agent -config=/vault/configs/config-init.hcl"]
    vault-agent-init.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_ADDR VAULT_CACERT VAULT_SKIP_VERIFY VAULT_TLS_SERVER_NAME"
    vault-agent-init.env.VAULT_ADDR: {"value": "http://vault.vault.svc:8200"}
    vault-agent-init.env.VAULT_CACERT: {"value": "/vault/tls/ca.crt"}
    vault-agent-init.env.VAULT_CONFIG.auto_auth: null
    vault-agent-init.env.VAULT_CONFIG.exit_after_auth: null
    vault-agent-init.env.VAULT_CONFIG.pid_file: null
    vault-agent-init.env.VAULT_CONFIG.template_config: null
    vault-agent-init.env.VAULT_CONFIG.vault: null
    vault-agent-init.env.VAULT_SKIP_VERIFY: {"value": "false"}
    vault-agent-init.env.VAULT_TLS_SERVER_NAME: {"value": "vault"}
    vault-agent-init.volumeMounts: "home-init token vault-secrets vault-config"
    vault-agent-init.volumeMounts.vault-config: {"readOnly": true, "mountPath": "/vault/configs"}
    vault-agent.args: ["touch /home/vault/.vault-token && vault agent -config=/vault/configs/config.hcl"]
    vault-agent.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_ADDR VAULT_CACERT VAULT_SKIP_VERIFY VAULT_TLS_SERVER_NAME"
    vault-agent.env.VAULT_ADDR: {"value": "http://vault.vault.svc:8200"}
    vault-agent.env.VAULT_CACERT: {"value": "/vault/tls/ca.crt"}
    vault-agent.env.VAULT_CONFIG.auto_auth: null
    vault-agent.env.VAULT_CONFIG.exit_after_auth: null
    vault-agent.env.VAULT_CONFIG.pid_file: null
    vault-agent.env.VAULT_CONFIG.template_config: null
    vault-agent.env.VAULT_CONFIG.vault: null
    vault-agent.env.VAULT_SKIP_VERIFY: {"value": "false"}
    vault-agent.env.VAULT_TLS_SERVER_NAME: {"value": "vault"}
    vault-agent.volumeMounts: "token home-sidecar vault-secrets vault-config"
    vault-agent.volumeMounts.vault-config: {"readOnly": true, "mountPath": "/vault/configs"}
    volumes: "token home-init home-sidecar vault-secrets vault-config"
    volumes.vault-config: {"configMap": {"name": "agent"}}

- name: TLS, revoked on shutdown
  annotations:
    tls-secret: "vault-tls"
    ca-cert: "/vault/tls/ca.crt"
    ca-key: "/vault/tls"
    client-cert: "/vault/tls/a.crt"
    client-key: "/vault/tls/a.key"
    tls-skip-verify: "true"
    agent-revoke-on-shutdown: "true"
    agent-revoke-grace: "9"
    service: "https://vault.example.com"
  changes:
    vault-agent-init.env.VAULT_CONFIG.vault: {"address": "https://vault.example.com", "ca_cert": "/vault/tls/ca.crt", "ca_path": "/vault/tls", "tls_skip_verify": true, "client_cert": "/vault/tls/a.crt", "client_key": "/vault/tls/a.key"}
    vault-agent-init.volumeMounts: "home-init token vault-secrets vault-tls-secrets"
    vault-agent-init.volumeMounts.vault-tls-secrets: {"readOnly": true, "mountPath": "/vault/tls"}
    vault-agent.env.VAULT_CONFIG.vault: {"address": "https://vault.example.com", "ca_cert": "/vault/tls/ca.crt", "ca_path": "/vault/tls", "tls_skip_verify": true, "client_cert": "/vault/tls/a.crt", "client_key": "/vault/tls/a.key"}
    vault-agent.lifecycle: {"preStop": {"exec": {"command": ["/bin/sh", "-c", "/bin/sleep 9 && /bin/vault token revoke -address=https://vault.example.com -ca-cert=/vault/tls/ca.crt -client-cert=/vault/tls/a.crt -client-key=/vault/tls/a.key -self"]}}}
    vault-agent.volumeMounts: "token home-sidecar vault-secrets vault-tls-secrets"
    vault-agent.volumeMounts.vault-tls-secrets: {"readOnly": true, "mountPath": "/vault/tls"}
    volumes: "token home-init home-sidecar vault-secrets vault-tls-secrets"
    volumes.vault-tls-secrets: {"secret": {"secretName": "vault-tls"}}

- name: a persistent cache
  annotations:
    agent-cache-enable: "true"
    agent-cache-exit-on-err: "true"
    agent-cache-listener-port: "8100"
  changes:
    vault-agent-init.env.VAULT_CONFIG.cache: {"use_auto_auth_token": "true", "persist": {"type": "kubernetes", "path": "/vault/agent-cache", "exit_on_err": true}}
    vault-agent-init.env.VAULT_CONFIG.listener: [{"type": "tcp", "address": "127.0.0.1:8100", "tls_disable": true}]
    vault-agent-init.volumeMounts: "home-init token vault-secrets vault-agent-cache"
    vault-agent-init.volumeMounts.vault-agent-cache: {"mountPath": "/vault/agent-cache"}
    vault-agent.env.VAULT_CONFIG.cache: {"use_auto_auth_token": "true", "persist": {"type": "kubernetes", "path": "/vault/agent-cache", "exit_on_err": true}}
    vault-agent.env.VAULT_CONFIG.listener: [{"type": "tcp", "address": "127.0.0.1:8100", "tls_disable": true}]
    vault-agent.volumeMounts: "token home-sidecar vault-secrets vault-agent-cache"
    vault-agent.volumeMounts.vault-agent-cache: {"mountPath": "/vault/agent-cache"}
    volumes: "token home-init home-sidecar vault-secrets vault-agent-cache"
    volumes.vault-agent-cache: {"emptyDir": {"medium": "Memory"}}

- name: a cache with no init container
  annotations:
    agent-cache-enable: "true"
    agent-pre-populate: "false"
    agent-enable-quit: "true"
    agent-cache-use-auto-auth-token: "force"
  changes:
    initContainers: null
    vault-agent.env.VAULT_CONFIG.cache: {"use_auto_auth_token": "force"}
    vault-agent.env.VAULT_CONFIG.listener: [{"type": "tcp", "address": "127.0.0.1:8200", "tls_disable": true, "agent_api": {"enable_quit": true}}]
    volumes: "token home-sidecar vault-secrets"
    volumes.home-init: null

- name: the quit endpoint
  annotations:
    agent-enable-quit: "true"
  changes:
    vault-agent-init.env.VAULT_CONFIG.cache: {}
    vault-agent-init.env.VAULT_CONFIG.listener: [{"type": "tcp", "address": "127.0.0.1:8200", "tls_disable": true, "agent_api": {"enable_quit": true}}]
    vault-agent.env.VAULT_CONFIG.cache: {}
    vault-agent.env.VAULT_CONFIG.listener: [{"type": "tcp", "address": "127.0.0.1:8200", "tls_disable": true, "agent_api": {"enable_quit": true}}]

- name: copied mounts and shared processes
  annotations:
    agent-copy-volume-mounts: "app"
    agent-share-process-namespace: "true"
  spec: {"containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}, {"name": "data", "mountPath": "/data", "subPath": "a"}]}]}
  changes:
    app.volumeMounts: "token data vault-secrets"
    app.volumeMounts.data: {"mountPath": "/data", "subPath": "a"}
    shareProcessNamespace: true
    vault-agent-init.volumeMounts: "home-init token vault-secrets data"
    vault-agent-init.volumeMounts.data: {"mountPath": "/data", "subPath": "a"}
    vault-agent.volumeMounts: "token home-sidecar vault-secrets data"
    vault-agent.volumeMounts.data: {"mountPath": "/data", "subPath": "a"}

- name: a token volume that no container mounts
  annotations:
    agent-service-account-token-volume-name: "vault-token"
  spec: {"containers": [{"name": "app", "image": "app:1"}], "volumes": [{"name": "vault-token", "projected": {"sources": [{"configMap": {"name": "ca"}}, {"serviceAccountToken": {"path": "jwt", "audience": "vault"}}]}}]}
  changes:
    app.volumeMounts: "vault-secrets"
    app.volumeMounts.token: null
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/vault.hashicorp.com/serviceaccount/jwt"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent-init.volumeMounts: "home-init vault-token vault-secrets"
    vault-agent-init.volumeMounts.token: null
    vault-agent-init.volumeMounts.vault-token: {"readOnly": true, "mountPath": "/var/run/secrets/vault.hashicorp.com/serviceaccount"}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "app", "token_path": "/var/run/secrets/vault.hashicorp.com/serviceaccount/jwt"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent.volumeMounts: "vault-token home-sidecar vault-secrets"
    vault-agent.volumeMounts.token: null
    vault-agent.volumeMounts.vault-token: {"readOnly": true, "mountPath": "/var/run/secrets/vault.hashicorp.com/serviceaccount"}
    volumes: "vault-token home-init home-sidecar vault-secrets"
    volumes.token: null
    volumes.vault-token: {"projected": {"sources": [{"configMap": {"name": "ca"}}, {"serviceAccountToken": {"path": "jwt", "audience": "vault"}}]}}

- name: AWS login
  annotations:
    auth-type: "aws"
    auth-path: "auth/aws"
    role: null
    auth-config-type: "iam"
    auth-config-header-value: "vault"
  spec: {"containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}, {"name": "aws-iam-token", "mountPath": "/var/run/secrets/eks.amazonaws.com/serviceaccount"}], "env": [{"name": "AWS_ROLE_ARN", "value": "arn:aws:iam::1:role/a"}]}]}
  changes:
    app.env: "AWS_ROLE_ARN"
    app.env.AWS_ROLE_ARN: {"value": "arn:aws:iam::1:role/a"}
    app.volumeMounts: "token aws-iam-token vault-secrets"
    app.volumeMounts.aws-iam-token: {"mountPath": "/var/run/secrets/eks.amazonaws.com/serviceaccount"}
    vault-agent-init.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_CONFIG AWS_ROLE_ARN"
    vault-agent-init.env.AWS_ROLE_ARN: {"value": "arn:aws:iam::1:role/a"}
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "aws", "mount_path": "auth/aws", "config": {"header_value": "vault", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token", "type": "iam"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent-init.volumeMounts: "home-init token aws-iam-token vault-secrets"
    vault-agent-init.volumeMounts.aws-iam-token: {"readOnly": true, "mountPath": "/var/run/secrets/eks.amazonaws.com/serviceaccount"}
    vault-agent.env: "NAMESPACE HOST_IP POD_IP VAULT_LOG_LEVEL VAULT_LOG_FORMAT VAULT_CONFIG AWS_ROLE_ARN"
    vault-agent.env.AWS_ROLE_ARN: {"value": "arn:aws:iam::1:role/a"}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "aws", "mount_path": "auth/aws", "config": {"header_value": "vault", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token", "type": "iam"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent.volumeMounts: "token home-sidecar aws-iam-token vault-secrets"
    vault-agent.volumeMounts.aws-iam-token: {"readOnly": true, "mountPath": "/var/run/secrets/eks.amazonaws.com/serviceaccount"}

- name: client and rendering settings
  annotations:
    agent-image: "registry.example.com/vault:1"
    namespace: "team"
    log-level: "debug"
    log-format: "json"
    client-timeout: "5s"
    client-max-retries: "2"
    go-max-procs: "1"
    proxy-address: "http://proxy:3128"
    auth-min-backoff: "1.5s"
    auth-max-backoff: "1m30s"
    agent-auto-auth-exit-on-err: "true"
    template-config-exit-on-retry-failure: "false"
    template-static-secret-render-interval: "1m"
    template-max-connections-per-host: "4"
    template-lease-renewal-threshold: "0.75"
    agent-disable-keep-alives: "caching,templating"
    agent-telemetry-prometheus-retention-time: "5s"
    agent-telemetry-disable_hostname: "true"
  changes:
    vault-agent-init.env: "NAMESPACE HOST_IP POD_IP GOMAXPROCS VAULT_CLIENT_TIMEOUT VAULT_MAX_RETRIES VAULT_LOG_LEVEL VAULT_LOG_FORMAT HTTPS_PROXY VAULT_CONFIG"
    vault-agent-init.env.GOMAXPROCS: {"value": "1"}
    vault-agent-init.env.HTTPS_PROXY: {"value": "http://proxy:3128"}
    vault-agent-init.env.VAULT_CLIENT_TIMEOUT: {"value": "5s"}
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "min_backoff": "1.5s", "max_backoff": "1m30s", "namespace": "team", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}, "exit_on_err": true}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent-init.env.VAULT_CONFIG.disable_keep_alives: ["caching", "templating"]
    vault-agent-init.env.VAULT_CONFIG.telemetry: {"disable_hostname": true, "prometheus_retention_time": "5s"}
    vault-agent-init.env.VAULT_CONFIG.template_config: {"exit_on_retry_failure": false, "static_secret_render_interval": "1m", "max_connections_per_host": 4, "lease_renewal_threshold": 0.75}
    vault-agent-init.env.VAULT_LOG_FORMAT: {"value": "json"}
    vault-agent-init.env.VAULT_LOG_LEVEL: {"value": "debug"}
    vault-agent-init.env.VAULT_MAX_RETRIES: {"value": "2"}
    vault-agent-init.image: "registry.example.com/vault:1"
    vault-agent.env: "NAMESPACE HOST_IP POD_IP GOMAXPROCS VAULT_CLIENT_TIMEOUT VAULT_MAX_RETRIES VAULT_LOG_LEVEL VAULT_LOG_FORMAT HTTPS_PROXY VAULT_CONFIG"
    vault-agent.env.GOMAXPROCS: {"value": "1"}
    vault-agent.env.HTTPS_PROXY: {"value": "http://proxy:3128"}
    vault-agent.env.VAULT_CLIENT_TIMEOUT: {"value": "5s"}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "min_backoff": "1.5s", "max_backoff": "1m30s", "namespace": "team", "config": {"role": "app", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}, "exit_on_err": true}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent.env.VAULT_CONFIG.disable_keep_alives: ["caching", "templating"]
    vault-agent.env.VAULT_CONFIG.telemetry: {"disable_hostname": true, "prometheus_retention_time": "5s"}
    vault-agent.env.VAULT_CONFIG.template_config: {"exit_on_retry_failure": false, "static_secret_render_interval": "1m", "max_connections_per_host": 4, "lease_renewal_threshold": 0.75}
    vault-agent.env.VAULT_LOG_FORMAT: {"value": "json"}
    vault-agent.env.VAULT_LOG_LEVEL: {"value": "debug"}
    vault-agent.env.VAULT_MAX_RETRIES: {"value": "2"}
    vault-agent.image: "registry.example.com/vault:1"

- name: the role in the login's settings
  annotations:
    role: null
    auth-config-role: "other"
  changes:
    vault-agent-init.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "other", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}
    vault-agent.env.VAULT_CONFIG.auto_auth: {"method": {"type": "kubernetes", "mount_path": "auth/kubernetes", "config": {"role": "other", "token_path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}}, "sink": [{"type": "file", "config": {"path": "/home/vault/.vault-token"}}]}

- name: an update of the status
  annotations:
    agent-inject-status: "update"
  changes: {}

- name: turned off
  annotations:
    agent-inject: "false"

- name: already marked
  annotations:
    agent-inject-status: "injected"

- name: yes is no boolean
  annotations:
    agent-inject: "yes"
  refused: "error checking if should inject agent: cannot parse '' as bool: strconv.ParseBool: parsing \"yes\": invalid syntax"

- name: another bad boolean
  annotations:
    agent-init-first: "on"
  refused: "error creating new agent sidecar: cannot parse '' as bool: strconv.ParseBool: parsing \"on\": invalid syntax"

- name: a bad boolean for shared processes
  annotations:
    agent-share-process-namespace: "on"
  refused: "error creating new agent sidecar: invalid value on for annotation \"vault.hashicorp.com/agent-share-process-namespace\", err=cannot parse '' as bool: strconv.ParseBool: parsing \"on\": invalid syntax"

- name: a system namespace
  namespace: kube-public
  refused: "error with request namespace: cannot inject into system namespaces: kube-public"

- name: no role
  annotations:
    role: null
  refused: "error validating agent configuration: no Vault role found"

- name: no image
  annotations:
    agent-image: ""
  refused: "error validating agent configuration: no Vault image found"

- name: no token
  spec: {"containers": [{"name": "app", "image": "app:1"}]}
  refused: "error creating new agent sidecar: failed to find service account volume mount"

- name: no such token volume
  annotations:
    agent-service-account-token-volume-name: "nope"
  refused: "error creating new agent sidecar: failed to find service account volume \"nope\""

- name: a bad quantity
  annotations:
    agent-limits-mem: "64MB"
  refused: "error creating patch for agent: quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"

- name: a bad user
  annotations:
    agent-run-as-user: "vault"
  refused: "error creating new agent sidecar: strconv.ParseInt: parsing \"vault\": invalid syntax"

- name: a bad grace period
  annotations:
    agent-revoke-grace: "5s"
  refused: "error creating new agent sidecar: strconv.ParseUint: parsing \"5s\": invalid syntax"

- name: no user to copy
  annotations:
    agent-run-as-same-user: "true"
  refused: "error creating new agent sidecar: No SecurityContext found for Container 0"

- name: root to copy
  annotations:
    agent-run-as-same-user: "true"
  spec: {"containers": [{"name": "app", "image": "app:1", "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}], "securityContext": {"runAsUser": 0}}]}
  refused: "error creating new agent sidecar: container not allowed to run as root"

- name: a duration with no unit
  annotations:
    auth-min-backoff: "5"
  refused: "error adding default annotations: error parsing min backoff as duration: time: missing unit in duration \"5\""

- name: a duration in days
  annotations:
    auth-max-backoff: "1d"
  refused: "error adding default annotations: error parsing max backoff as duration: time: unknown unit \"d\" in duration \"1d\""

- name: an unknown default template
  annotations:
    agent-inject-default-template: "yaml"
  refused: "error creating new agent sidecar: invalid default template type: yaml"

- name: shared processes refused
  annotations:
    agent-share-process-namespace: "true"
  spec: {"shareProcessNamespace": false}
  refused: "error creating new agent sidecar: shareProcessNamespace explicitly disabled on the pod, refusing to enable it"
