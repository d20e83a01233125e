mocks:
  - request:
      bodyFragment: initialize
    response:
      stdout: "@initialize.json"
  - request:
      method: tools/list
    response:
      stdout:
        jsonrpc: "2.0"
        id: "@stdin.body.id"
        result:
          tools:
            - name: weather
              inputSchema: {type: object}
  - request:
      tool: weather
    response:
      stdout: "@weather.json"
