#include "reviewer/http.h"

#include <curl/curl.h>
#include <string.h>

#include "approval/review_program.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "reviewer/api.h"

static CURLM *transfers;
static CURL *curl;

static void *allocate(size_t size)
{
	return must_realloc(NULL, 1, size);
}

static void *reallocate(void *old, size_t size)
{
	return must_realloc(old, 1, size);
}

static void *allocate_zeroed(size_t count, size_t size)
{
	return memset(must_realloc(NULL, count, size), 0, count * size);
}

int http_start(struct error *err)
{
	/* Short of memory, libcurl would go on without an option: "no proxy", or whom to trust. */
	if (curl_global_init_mem(CURL_GLOBAL_DEFAULT, allocate, free, reallocate, must_strdup,
				 allocate_zeroed) != CURLE_OK ||
	    !(transfers = curl_multi_init()) || !(curl = curl_easy_init()))
		return error_fail(err, "cannot set up libcurl");
	return 0;
}

/* Plain http never goes through a proxy, which would see the key. */
static int set_address(const struct post *post, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	CURLU *url = curl_url();
	char *base = NULL;
	char *whole = NULL;
	bool valid = curl_url_set(url, CURLUPART_URL, post->base_url, 0) == CURLUE_OK &&
		     curl_url_get(url, CURLUPART_PATH, &base, 0) == CURLUE_OK;
	if (valid) {
		if (text_ends_with(base, "/"))
			base[strlen(base) - 1] = '\0';
		const char *version =
			post->version && !text_ends_with(base, post->version) ? post->version : "";
		const char *path = arena_printf(&arena, "%s%s%s", base, version, post->path);
		valid = curl_url_set(url, CURLUPART_PATH, path, 0) == CURLUE_OK;
	}
	FOR_EACH(item, &post->query)
		valid = valid && curl_url_set(url, CURLUPART_QUERY, *item,
					      CURLU_APPENDQUERY | CURLU_URLENCODE) == CURLUE_OK;
	valid = valid && curl_url_get(url, CURLUPART_URL, &whole, 0) == CURLUE_OK &&
		curl_easy_setopt(curl, CURLOPT_URL, whole) == CURLE_OK &&
		curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https") == CURLE_OK;
	if (valid && !text_starts_with(whole, "https:"))
		curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_free(whole);
	curl_free(base);
	curl_url_cleanup(url);
	return valid ? 0 : error_fail(err, "base_url is not a valid address");
}

static size_t keep_bytes(char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *body = context;
	if (body->length + size * count > REVIEW_MAX_RESPONSE)
		return 0;
	buffer_add_bytes(body, bytes, size * count);
	return size * count;
}

/* libcurl follows no redirect unless it is told to. */
static void set_options(const struct post *post, struct curl_slist *headers, struct buffer *body)
{
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->body);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "ultari/" ULTARI_VERSION);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_bytes);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)HTTP_CONNECT_MS);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	if (getenv("SSL_CERT_FILE"))
		curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
	if (getenv("SSL_CERT_DIR"))
		curl_easy_setopt(curl, CURLOPT_CAPATH, getenv("SSL_CERT_DIR"));
}

static void pause_for(int64_t ms)
{
	if (wait_for_any(&(waitable){ STDIN_FILENO }, 1, ms) != -ETIMEDOUT)
		_exit(0);
}

static CURLcode transfer(void)
{
	struct curl_waitfd asker = { .fd = STDIN_FILENO, .events = CURL_WAIT_POLLIN };
	curl_multi_add_handle(transfers, curl);
	int running = 0;
	while (curl_multi_perform(transfers, &running) == CURLM_OK && running &&
	       curl_multi_poll(transfers, &asker, 1, HTTP_CONNECT_MS, NULL) == CURLM_OK)
		pause_for(0);
	const CURLMsg *done = curl_multi_info_read(transfers, &running);
	CURLcode result = done ? done->data.result : CURLE_FAILED_INIT;
	curl_multi_remove_handle(transfers, curl);
	return result;
}

static const char *header_value(const char *name)
{
	struct curl_header *header;
	return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
		       ? header->value
		       : "";
}

static bool may_pass(CURLcode result, long status)
{
	if (result != CURLE_OK)
		return result != CURLE_WRITE_ERROR && result != CURLE_PEER_FAILED_VERIFICATION &&
		       result != CURLE_UNSUPPORTED_PROTOCOL;
	if (strcmp(header_value("x-should-retry"), "false") == 0)
		return false;
	return strcmp(header_value("x-should-retry"), "true") == 0 || status == 408 ||
	       status == 409 || status == 429 || status >= 500;
}

static double delay_ms(int retries_made)
{
	double ms = strtod(header_value("retry-after-ms"), NULL);
	curl_off_t seconds = 0;
	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
	if (ms > 0)
		return ms;
	if (seconds > 0)
		return (double)seconds * 1000;
	/* Up to a quarter less, so that reviews that failed together do not return together. */
	uint32_t longest = (uint32_t)HTTP_FIRST_DELAY_MS << retries_made;
	return longest - arc4random_uniform(longest / 4);
}

static int describe_failure(CURLcode result, long status, const struct buffer *body,
			    struct error *err)
{
	if (result == CURLE_WRITE_ERROR)
		return error_fail(err, "the model's response is larger than %d MiB",
				  REVIEW_MAX_RESPONSE >> 20);
	if (result != CURLE_OK)
		return error_fail(err, "cannot reach the model: %s", curl_easy_strerror(result));
	AUTO_BUFFER struct buffer words = { 0 };
	if (status / 100 == 3)
		buffer_add(&words, "redirects are not followed; correct base_url");
	else
		api_describe_error(buffer_text(body), body->length, &words);
	return error_fail(err, "the model's server answered %ld%s%s", status,
			  words.length ? ": " : "", buffer_text(&words));
}

static int post_with_retries(int64_t deadline, struct buffer *body, struct error *err)
{
	for (int retries = 0;; retries++) {
		buffer_free(body);
		CURLcode result = transfer();
		long status = 0;
		curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
		if (result == CURLE_OK && status / 100 == 2)
			return 0;
		double delay = delay_ms(retries);
		if (retries == HTTP_RETRIES || !may_pass(result, status) ||
		    delay >= (double)(deadline - time_steady_ms()))
			return describe_failure(result, status, body, err);
		pause_for((int64_t)delay);
	}
}

int http_post(const struct post *post, struct buffer *ret, struct error *err)
{
	FOR_EACH(header, &post->headers)
		if (strpbrk(*header, "\r\n"))
			return error_fail(err, "the key or a header holds a line break; remove it");
	int r = set_address(post, err);
	if (r < 0)
		return r;
	struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
	FOR_EACH(header, &post->headers)
		headers = curl_slist_append(headers, *header);
	set_options(post, headers, ret);
	r = post_with_retries(post->deadline, ret, err);
	curl_slist_free_all(headers);
	return r;
}
