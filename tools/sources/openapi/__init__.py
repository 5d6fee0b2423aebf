"""Operations of an HTTP API, from its OpenAPI description."""
