# Every key of version 1. This file is frozen: it must always load.
version: 1
imports: []
default_server: shop
servers:
  shop: {command: [python3, shop.py], cwd: ., env: {BUILD: "${build}"}}
  tape:
    cassette: cassettes/session.json
    protocol_version: "2026-07-28"
    capabilities: {roots: {}}
    replies: {roots/list: [{roots: []}]}
  remote:
    url: https://shop.example/mcp
    auth: {bearer_token_env: SHOP_TOKEN}
    headers: {X-Team: {env: TEAM}, X-Build: "${build}"}
    http: {timeout: 20s, connect_timeout: 3s}
    wait_for_ready: 45s
variables:
  build: {from_env: BUILD_NO, default: dev}
  key: {from_env: API_KEY, secret: true}
  size: {value: 3}
  fruit: pear
run_options: {parallel: auto, restart_policy: per_run, ordered: true}
performance: {default_timeout_ms: 1000}
budget: {}
compliance:
  - {name: hello, check: initialize, expect: [{target: error, matcher: {exact: null}}]}
tools:
  - name: order
    description: places an order
    server: tape
    tool: order
    destructive: true
    cache: never
    timeout_ms: 5000
    args: {item: "${fruit}", key: "${key}"}
    replies: {elicitation/create: [{action: accept}]}
    capture:
      id: {target: "result.content[0].text", regex: 'id (\S+)'}
    expect:
      assertions:
        - {target: result.content, matcher: {schema: {type: array}}, message: no content}
        - {target: "result.content[0].text", matcher: {not: {icontains: sorry}}}
      max_duration_ms: 300
      max_response_tokens: {budget: 800, tokenizer: any, mode: warn, image_cost: 85}
resources:
  - {name: receipt, uri: "shop://${id}", expect: [{target: result, matcher: {contains: "${id}"}}]}
prompts:
  - {name: greet, prompt: greet, order: 2, expect: [{target: result, matcher: {regex: ello}}]}
