// Draws the API's documentation. Its validator would call another host, so that is off.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null });
