/* The syntax tree, and the parser that makes it. */
#pragma once

#include "rules/starlark/lexer.h"

/* A capital letter is a field of the node. "A..." is a chain through `next`, which may be empty. */
enum node_kind {
	NODE_CONSTANT,
	NODE_NAME,
	NODE_TEMPLATE,      /* the texts of A..., joined */
	NODE_LIST,          /* [A...] */
	NODE_TUPLE,         /* (A...) */
	NODE_DICT,          /* {A...} of entries */
	NODE_ENTRY,         /* A: B */
	NODE_COMPREHENSION, /* [A B...], or {A B...} for an entry A; B are bodiless fors and ifs */
	NODE_UNARY,         /* op A */
	NODE_BINARY,        /* A op B; TOKEN_NOT stands for `not in` */
	NODE_CHOICE,        /* B if A else C */
	NODE_INDEX,         /* A[B] */
	NODE_SLICE,         /* A[B:C] */
	NODE_METHOD,        /* A.name */
	NODE_CALL,          /* A(B...) of arguments */
	NODE_ARGUMENT, /* A, name=A, *A or **A; or the parameter name, name=A, *name or **name */
	NODE_FUNCTION, /* def name(A...): B...; a lambda has no name */

	NODE_ASSIGN, /* A = B, or A op= B */
	NODE_IF,     /* if A: B... else: C... */
	NODE_FOR,    /* for C in A: B... */
	NODE_JUMP,   /* op is break, continue, pass, or return with A */
};

struct node {
	enum node_kind kind;
	int op; /* a token */
	unsigned line;
	union {
		struct symbol *name;
		struct object *constant;
	};
	struct node *a, *b, *c, *next;
};

struct parser {
	struct lexer lexer;
	bool in_function, in_loop;
};

/* One line or block, as a chain. */
struct node *parse_statement(struct parser *parser);

/* The rest is shared by the parser's files. */

struct node *parse_expression(struct parser *parser);
/* "A" or the tuple "A, B". */
struct node *parse_expressions(struct parser *parser);
/* What follows `for`, up to and including `in`. */
struct node *parse_loop_targets(struct parser *parser);
/* Up to and including `closer`. */
struct node *parse_parameters(struct parser *parser, int closer);
struct node *parse_operand(struct parser *parser);
/* An expression that ends before an `if`. */
struct node *parse_condition(struct parser *parser);

struct node *parser_node(struct parser *parser, enum node_kind kind, struct node *a);
struct symbol *parser_name(struct parser *parser);
/* Checks that `target` can be assigned to, and notes its names. */
void parser_bind(struct parser *parser, const struct node *target);
_Noreturn void parser_fail(struct parser *parser, const char *expected);

static inline bool parser_accept(struct parser *parser, int token)
{
	if (parser->lexer.token != token)
		return false;
	lexer_next(&parser->lexer);
	return true;
}

static inline void parser_expect(struct parser *parser, int token, const char *expected)
{
	if (!parser_accept(parser, token))
		parser_fail(parser, expected);
}

/* Adds `nodes` at the end of a chain, and returns the new end. */
static inline struct node **chain_add(struct node **end, struct node *nodes)
{
	for (*end = nodes; *end;)
		end = &(*end)->next;
	return end;
}
