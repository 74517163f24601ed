"""The bodies of requests and responses, from which the OpenAPI document is generated."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from relzoo.extraction import Candidates


class _DecisionOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    top_k: int | None = Field(None, ge=1, description="Also return this many of the most probable labels.")
    threshold: float = Field(0.0, ge=0, le=1, description="The minimum probability of a relation.")


class PredictRequest(_DecisionOptions):
    """Sentences with two marked entities."""

    inputs: list[Any] = Field(
        description="Each is a sentence with `<e1>` and `<e2>` tags, or a record with `text`, `subject` and `object`.",
        examples=[["The <e1>fire</e1> came from a <e2>spark</e2>."]],
    )


class ExtractRequest(_DecisionOptions):
    """Plain texts."""

    inputs: list[Any] = Field(
        description="Texts of any length. The `document` of a relation is its text's position, counted from 1.",
        examples=[["The fire came from a spark."]],
    )
    negatives: bool = Field(False, description="Also return the pairs that have no relation.")
    candidates: Candidates = Field("auto", description="Pair named `entities` or `nouns`.")
    types: dict[str, str | list[str]] | None = Field(None, description="The model's name for each entity type.")


class PredictResponse(BaseModel):
    """The record that `relzoo predict` writes for each input, in order."""

    predictions: list[dict[str, Any]]


class ExtractResponse(BaseModel):
    """The records that `relzoo extract` writes."""

    relations: list[dict[str, Any]]


class HealthResponse(BaseModel):
    """The model's class and labels."""

    status: str
    model: str
    labels: list[str]
    negative: str | None


class ErrorResponse(BaseModel):
    """What is wrong with the request."""

    detail: str
