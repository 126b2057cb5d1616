import SwaggerUI from "swagger-ui-dist/swagger-ui-es-bundle.js";
import "swagger-ui-dist/swagger-ui.css";

SwaggerUI({
  url: "/api/v1/openapi.json",
  dom_id: "#root",
  // With this header, "Try it out" can use the browser's session.
  requestInterceptor: (request: { headers?: object }) => ({
    ...request,
    headers: { ...request.headers, "X-Requested-With": "kembench" },
  }),
});
